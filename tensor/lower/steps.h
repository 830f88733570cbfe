// A def as the steps that its host takes, with what each reads and writes.
#pragma once

#include <vector>

#include "tensor/schedule/control_flow.h"

namespace tdsl::lowering {

/// A kernel, or something that the host evaluates itself.
struct Step {
  /// The stage whose nest it runs, if any.
  const schedule::StageNode* stage = nullptr;
  /// Stored tensors. One that is written only in part is also read.
  ir::Tensors reads = {};
  ir::Tensors writes = {};
  /// If false, that is certain.
  bool may_fail = false;
  /// How often it runs at most, in terms of the dimensions; null if data decides.
  ir::Expr times = {};
  /// The steps that may come just before it.
  std::vector<size_t> previous = {};
};

/// In the order of the code. The last reads what the caller is given.
std::vector<Step> steps_of(const schedule::Schedule& schedule, const schedule::ControlFlow& flow);

/// The one name of a buffer that has two: a fold's result is its state, and what replaces an `inout` parameter is
/// that parameter. Steps use these names.
ir::Tensor variable_of(const schedule::Schedule& schedule, ir::Tensor tensor);

}  // namespace tdsl::lowering
