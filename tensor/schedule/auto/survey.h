// What the steps of the automatic scheduler share.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "tensor/ir/visit.h"
#include "tensor/schedule/auto/choices.h"
#include "tensor/schedule/auto/estimate.h"
#include "tensor/schedule/schedule.h"
#include "tensor/target/target.h"

namespace tdsl::schedule {

/// A stage once everything is inlined into it.
struct Outline {
  Body body;
  ir::Exprs reads;
  /// The stages that it reads, constants aside.
  Stages inputs;
};

/// For each axis of a stage, how much of it is computed at a time. Empty if all of it is.
using Part = std::vector<double>;

class Survey {
 public:
  Survey(Schedule& schedule, const Target& target, Choices& choices)
      : schedule(schedule), target(target), choices(choices), estimate(schedule.def()) {}

  Schedule& schedule;
  const Target& target;
  Choices& choices;
  const Estimator estimate;

  /// The axis that a stage is to store innermost, if not its last.
  std::unordered_map<const StageNode*, int> innermost;

  /// It is a live compute that nothing has directed.
  static bool is_free(const StageNode& stage) {
    return stage.is_live() && !stage.is_directed && stage.as<ir::Compute>() != nullptr;
  }
  /// Only after inlining is decided.
  const Outline& outline(const StageNode& stage);
  Layout layout_of(const StageNode& stage) const;

 private:
  std::unordered_map<const StageNode*, Outline> outlines_;
};

/// About how many vector instructions one node comes to, its operands aside.
double cost_of_operation(ir::Expr node);

/// The variables that decide, by comparison with constants, which of several values `e` takes.
ir::Exprs switches_of(ir::Expr e);

}  // namespace tdsl::schedule
