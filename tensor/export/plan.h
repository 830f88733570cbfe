// How each operation is exported, and in which of ONNX's nested graphs.
#pragma once

#include <array>
#include <deque>

#include "tensor/export/operators.h"

namespace tdsl::onnx_export {

struct Region;

struct Step {
  const ir::Operation* operation;
  /// Its results are stored in the model.
  bool is_stored = false;
  std::optional<Recipe> recipe;
  /// If it goes by its definition.
  std::vector<ir::Requirement> checks;
  /// Of a loop: whether finding its condition is a fault.
  ir::Expr condition_fault;
  /// Of a branch, its arms. Of a loop, what its condition needs, and within that what only its next states need.
  std::array<Region*, 2> regions{};
};

/// One graph. An operation is in the innermost that encloses all its uses, but not in a loop that it does not depend
/// on.
struct Region {
  Region* parent = nullptr;
  int depth = 0;
  /// Of a loop.
  ir::Expr step;
  /// Each comes after those that it needs.
  std::vector<Step> steps;
};

/// The first region is the outermost.
std::deque<Region> plan_regions(const ir::Tensors& results);

}  // namespace tdsl::onnx_export
