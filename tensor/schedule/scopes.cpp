#include "tensor/schedule/scopes.h"

#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/ir/fail.h"

namespace tdsl::schedule {
namespace {

constexpr int kMaxDepth = 1000;

bool is_invariant_in(const StageNode& stage, const Scope& scope) {
  const auto* loop = scope.control != nullptr ? scope.control->as<ir::Loop>() : nullptr;
  return loop != nullptr && std::ranges::count(stage.operation->free_variables, loop->step) == 0;
}

}  // namespace

Scopes::Scopes(const Schedule& schedule) {
  Scope* top = &scopes_.emplace_back();
  for (size_t i = schedule.stages().size(); i-- > 0;) {
    StageNode* stage = schedule.stages()[i];
    if (!stage->is_live()) continue;
    if (stage->is_output) use(*stage, top);
    Scope*& home = home_.at(stage);
    while (stage->owner == nullptr && is_invariant_in(*stage, *home)) home = home->parent;
    if (stage->owner == nullptr) home->stages.push_back(stage);
    add_uses(schedule, *stage, home);
  }
  for (Scope& scope : scopes_) std::ranges::reverse(scope.stages);
}

void Scopes::use(const StageNode& stage, Scope* scope) {
  Scope*& home = home_.try_emplace(&stage, scope).first->second;
  while (home != scope)
    (home->depth > scope->depth ? home : scope) = (home->depth > scope->depth ? home : scope)->parent;
}

void Scopes::add_uses(const Schedule& schedule, const StageNode& stage, Scope* scope) {
  const auto* loop = stage.as<ir::Loop>();
  if (loop == nullptr && stage.as<ir::Branch>() == nullptr) {
    for (const StageNode* producer : stage.producers) use(*producer, scope);
    return;
  }
  if (scope->depth > kMaxDepth) fail("loops and branches are nested more than {} deep", kMaxDepth / 2);
  Scope* first = &scopes_.emplace_back(Scope{scope, &stage, scope->depth + 1});
  Scope* parent = loop != nullptr ? first : scope;
  Scope* second = &scopes_.emplace_back(Scope{parent, &stage, parent->depth + 1});
  inner_.emplace(&stage, std::pair(first, second));

  for (size_t i = 0; i < stage.copies.size(); ++i) {
    use(*stage.copies[i], i >= stage.results().size() ? second : loop != nullptr ? scope : first);
  }
  for (const ir::Tensor tensor : tensors_used_outside_loops(stage)) {
    const bool in_loop = loop != nullptr && std::ranges::count(tensor->producer->free_variables, loop->step) > 0;
    use(schedule.stage_of(tensor), in_loop ? first : scope);
  }
}

}  // namespace tdsl::schedule
