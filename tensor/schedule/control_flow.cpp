#include "tensor/schedule/control_flow.h"

#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/ir/fail.h"

namespace tdsl::schedule {
namespace {

constexpr int kMaxDepth = 1000;

bool is_invariant_in(const StageNode& stage, const ControlBlock& block) {
  const auto* loop = block.control != nullptr ? block.control->as<ir::Loop>() : nullptr;
  return loop != nullptr && std::ranges::count(stage.operation->free_variables, loop->step) == 0;
}

}  // namespace

ControlFlow::ControlFlow(const Schedule& schedule) {
  ControlBlock* top = &blocks_.emplace_back();
  for (size_t i = schedule.stages().size(); i-- > 0;) {
    StageNode* stage = schedule.stages()[i];
    if (!stage->is_live()) continue;
    if (stage->is_output) use(*stage, top);
    ControlBlock*& home = home_.at(stage);
    while (!stage->is_copy() && is_invariant_in(*stage, *home)) home = home->parent;
    if (!stage->is_copy()) home->stages.push_back(stage);
    add_uses(schedule, *stage, home);
  }
  for (ControlBlock& block : blocks_) std::ranges::reverse(block.stages);
}

void ControlFlow::use(const StageNode& stage, ControlBlock* block) {
  ControlBlock*& home = home_.try_emplace(&stage, block).first->second;
  while (home != block)
    (home->depth > block->depth ? home : block) = (home->depth > block->depth ? home : block)->parent;
}

void ControlFlow::add_uses(const Schedule& schedule, const StageNode& stage, ControlBlock* block) {
  const auto* loop = stage.as<ir::Loop>();
  if (loop == nullptr && stage.as<ir::Branch>() == nullptr) {
    for (const StageNode* producer : stage.producers) use(*producer, block);
    return;
  }
  if (block->depth > kMaxDepth) fail("loops and branches are nested more than {} deep", kMaxDepth / 2);
  ControlBlock* first = &blocks_.emplace_back(ControlBlock{block, &stage, block->depth + 1});
  ControlBlock* parent = loop != nullptr ? first : block;
  ControlBlock* second = &blocks_.emplace_back(ControlBlock{parent, &stage, parent->depth + 1});
  inner_.emplace(&stage, std::pair(first, second));

  for (size_t i = 0; i < stage.copies().size(); ++i) {
    use(*stage.copies()[i], i >= stage.results().size() ? second : loop != nullptr ? block : first);
  }
  for (const ir::Tensor tensor : tensors_used_outside_loops(stage)) {
    const bool in_loop = loop != nullptr && std::ranges::count(tensor->producer->free_variables, loop->step) > 0;
    use(schedule.stage_of(tensor), in_loop ? first : block);
  }
}

}  // namespace tdsl::schedule
