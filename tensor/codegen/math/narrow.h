// Vectors of indices in fewer bits, which take fewer registers and have instructions that 64-bit lanes lack.
#pragma once

#include "tensor/codegen/machine.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// Whether every lane of an `i64` expression, and its negation, is known to fit in an `i32`.
bool fits_i32(ir::Expr e);

/// `e` with one step of its `i64` vector arithmetic done in narrower lanes, if that gives the same; else null.
///
///   ramp(i, 1, 16) < broadcast(n)   becomes   ramp(i32(0), 1, 16) < broadcast(i32(clamp(n - i, -16, 16)))
ir::Expr narrow_indices(ir::Expr e, const Machine& machine);

}  // namespace tdsl::codegen
