// Rounding floats to a narrow integer grid, which ends every quantised layer.
#pragma once

#include "tensor/codegen/machine.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// For a `Cast` that is `u8((x != x ? 0 : round(x)) + zero)` or the like: a clamp, one conversion that rounds, and an
/// addition of integers. For one that dequantises that again: a clamp and a rounding. Null for any other.
ir::Expr expand_quantize(ir::Expr cast, const Machine& machine);

}  // namespace tdsl::codegen
