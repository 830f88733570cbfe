// Half floats, with no help from a runtime library.
#pragma once

#include "tensor/codegen/machine.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// `e` as arithmetic on f32 and on bits, if it computes with f16 or bf16; else null. What only moves halves about is
/// left alone, and so is a cast between f16 and f32 that the machine has an instruction for.
ir::Expr expand_halves(ir::Expr e, const Machine& machine);

}  // namespace tdsl::codegen
