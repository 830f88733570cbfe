#include "tensor/lower/steps.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/schedule/containment.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Tensor;
using ir::Tensors;
using schedule::ControlBlock;
using schedule::StageNode;

/// Besides its checks, a stage may find that a size is too large, or that the workspace is too small for it.
bool can_fail(const StageNode& stage) {
  const auto is_unsure = [](Expr e) { return holds(e, ir::kChecks) || !ir::collect(e, ir::Op::Extent).empty(); };
  const auto is_oddly_sized = [](Tensor result) {
    return !std::ranges::all_of(result->shape, schedule::is_known_at_entry) ||
           std::ranges::count_if(result->shape, [](Expr extent) { return !extent.is(ir::Op::Constant); }) > 1;
  };
  const auto* loop = stage.as<ir::Loop>();
  return !stage.requirements.empty() || !stage.operation->free_variables.empty() ||
         std::ranges::any_of(stage.elements, is_unsure) || std::ranges::any_of(stage.results(), is_oddly_sized) ||
         !std::ranges::all_of(ir::extents_of(stage.axes), schedule::is_known_at_entry) ||
         (loop != nullptr && !schedule::is_known_at_entry(loop->step.extent()));
}

Tensors tensors_used(const StageNode& stage) {
  Tensors used = tensors_used_outside_loops(stage);
  for (const Expr element : stage.elements) std::ranges::copy(ir::tensors_read(element), std::back_inserter(used));
  return used;
}

class StepFinder {
 public:
  StepFinder(const schedule::Schedule& schedule, const schedule::ControlFlow& flow)
      : schedule_(schedule), flow_(flow) {}

  std::vector<Step> find() && {
    add_block(flow_.top());
    Tensors given = schedule_.outputs();
    for (const Tensor state : schedule_.def().states) given.push_back(state);
    add({}, given);
    return std::move(steps_);
  }

 private:
  /// What is inlined or attached is no step of its own, so the step reads what that does.
  size_t add(Step step, Tensors used) {
    std::unordered_set<Tensor> seen;
    while (!used.empty()) {
      const Tensor tensor = used.back();
      used.pop_back();
      const StageNode& source = schedule_.stage_of(tensor);
      if (source.is_folded() || !seen.insert(tensor).second) continue;
      if (source.placement() == schedule::Placement::Root) {
        step.reads.push_back(variable_of(schedule_, tensor));
      } else {
        step.may_fail |= can_fail(source);
        std::ranges::copy(tensors_used(source), std::back_inserter(used));
      }
    }
    for (Tensor& written : step.writes) written = variable_of(schedule_, written);
    step.times = times_;
    step.previous = std::exchange(ends_, {steps_.size()});
    steps_.push_back(std::move(step));
    return ends_[0];
  }

  void add_nest(const StageNode& stage, const Tensors& writes, bool is_partial = false) {
    Tensors used = tensors_used(stage);
    if (is_partial) used.push_back(writes[0]);
    const bool is_commit = schedule_.state_replaced_by(stage) != nullptr;
    add({.stage = &stage, .writes = writes, .may_fail = !is_commit && can_fail(stage)}, used);
  }

  void add_block(const ControlBlock& block) {
    for (const StageNode* stage : block.stages) {
      const bool has_nest = stage->has_loops() && stage->placement() == schedule::Placement::Root;
      if (has_nest && stage->as<ir::Compute>() != nullptr) {
        add_nest(*stage, stage->results());
      } else if (stage->as<ir::Loop>() != nullptr) {
        add_loop(*stage);
      } else if (stage->as<ir::Input>() == nullptr) {
        add({.may_fail = can_fail(*stage)}, tensors_used_outside_loops(*stage));
        if (stage->as<ir::Branch>() != nullptr) add_arms(*stage);
        if (!has_nest) continue;
        add_nest(*stage->copies()[0], stage->results());
        add_nest(*stage, stage->results(), true);
      }
    }
  }

  void add_arms(const StageNode& stage) {
    const size_t count = stage.results().size();
    const std::vector<size_t> start = ends_;
    const auto add_arm = [&](const ControlBlock* arm, size_t first_copy) {
      add_block(*arm);
      for (size_t i = 0; i < count; ++i) add_nest(*stage.copies()[first_copy + i], {stage.results()[i]});
      return std::exchange(ends_, start);
    };
    const std::vector<size_t> first = add_arm(flow_.inside(stage).first, 0);
    ends_ = add_arm(flow_.inside(stage).second, count);
    ends_.insert(ends_.end(), first.begin(), first.end());
  }

  void add_loop(const StageNode& stage) {
    const ir::Loop& loop = *stage.as<ir::Loop>();
    const size_t count = loop.states.size();
    Tensors outside = tensors_used_outside_loops(stage);
    std::erase_if(outside, [&](Tensor used) { return std::ranges::count(used->producer->free_variables, loop.step); });
    add({.may_fail = can_fail(stage)}, outside);
    for (size_t i = 0; i < count; ++i) add_nest(*stage.copies()[i], {loop.states[i]});

    const Expr outer = times_;
    const bool is_counted = outer && schedule::is_known_at_entry(loop.step.extent());
    times_ = is_counted ? ir::simplify(outer * max(loop.step.extent(), 0)) : Expr();
    const size_t top = add({.may_fail = can_fail(stage)}, outside);
    add_block(*flow_.inside(stage).first);
    const size_t test = add({.may_fail = can_fail(stage)}, ir::tensors_read(stage.elements[0]));
    add_block(*flow_.inside(stage).second);
    for (size_t i = 0; i < count; ++i) add_nest(*stage.copies()[count + i], {loop.states[i]});
    for (size_t i = 0; loop.stacked && i < count; ++i)
      add_nest(*stage.copies()[2 * count + i], {stage.results()[i]}, true);
    steps_[top].previous.push_back(ends_[0]);
    ends_ = {top, test};
    times_ = outer;
  }

  const schedule::Schedule& schedule_;
  const schedule::ControlFlow& flow_;
  std::vector<Step> steps_;
  /// Those that the next step follows.
  std::vector<size_t> ends_;
  Expr times_ = 1;
};

}  // namespace

std::vector<Step> steps_of(const schedule::Schedule& schedule, const schedule::ControlFlow& flow) {
  return StepFinder(schedule, flow).find();
}

Tensor variable_of(const schedule::Schedule& schedule, Tensor tensor) {
  if (const auto* loop = ir::as<ir::Loop>(tensor)) return loop->stacked ? tensor : loop->states[tensor->position];
  const Tensor state = schedule.state_replaced_by(schedule.stage_of(tensor));
  return state != nullptr ? state : tensor;
}

}  // namespace tdsl::lowering
