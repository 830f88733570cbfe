// Closing a scope: what happens to tensors that were built under an axis, a step or a condition.
#pragma once

#include "tensor/ir/graph.h"

namespace tdsl {

/// Marks, while it lives, that values are being built inside a loop's body or a branch's arm.
class OpenBody {
 public:
  /// A null step stands for an arm.
  explicit OpenBody(ir::Expr step);
  ~OpenBody();
  OpenBody(const OpenBody&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;

  static bool is_open_step(ir::Expr variable);
  static bool is_any_open();
};

/// Refuses a shape past the limits on rank and size.
void check_size(const ir::Exprs& shape);

/// The axes that a value holds, index vectors spliced. It is an error if one is not an axis, or comes twice.
ir::Exprs to_axes(Value axes);

/// The tensors whose elements over `axes` are `elements`. These may read tensors that themselves depend on the axes,
/// as a block inside index notation makes them: such tensors gain those axes, or else the axes become loops.
ir::Tensors close_over(const ir::Exprs& axes, const ir::Exprs& elements);

/// Whether `e` reads a tensor that depends on one of `axes`.
bool reads_tensor_under(ir::Expr e, const ir::Exprs& axes);

}  // namespace tdsl
