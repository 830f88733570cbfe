// Which loop body or branch arm each stage runs in.
#pragma once

#include <deque>
#include <unordered_map>

#include "tensor/schedule/schedule.h"

namespace tdsl::schedule {

/// The whole def, an arm of a branch, the part of a loop that decides whether to proceed, or inside that, its body.
struct ControlBlock {
  ControlBlock* parent = nullptr;
  /// The branch or loop.
  const StageNode* control = nullptr;
  int depth = 0;
  /// The live stages that run here, in order, apart from the copies that a control stage makes itself.
  Stages stages;
};

/// Puts each stage in the innermost block that holds all its uses, and then outside the loops that it does not
/// depend on.
class ControlFlow {
 public:
  explicit ControlFlow(const Schedule& schedule);

  const ControlBlock& top() const { return blocks_.front(); }
  const ControlBlock& of(const StageNode& stage) const { return *home_.at(&stage); }
  /// The two arms of a branch; or of a loop, the part that decides and the body.
  std::pair<const ControlBlock*, const ControlBlock*> inside(const StageNode& control) const {
    return inner_.at(&control);
  }

 private:
  void use(const StageNode& stage, ControlBlock* block);
  void add_uses(const Schedule& schedule, const StageNode& stage, ControlBlock* block);

  std::deque<ControlBlock> blocks_;
  std::unordered_map<const StageNode*, ControlBlock*> home_;
  std::unordered_map<const StageNode*, std::pair<ControlBlock*, ControlBlock*>> inner_;
};

}  // namespace tdsl::schedule
