// The plain definition of a dot product, which stands in for an instruction that the target lacks.
#pragma once

#include "tensor/codegen/machine.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// For a `WordDot`: null if one instruction computes it, and else several, or shifts and multiplications.
ir::Expr expand_dot(ir::Expr e, const Machine& machine);

/// A call of `ir::kLookUp`, as a shuffle of bytes or as shifts.
ir::Expr expand_look_up(ir::Expr e, const Machine& machine);

/// Whether a dot product of four bytes, which has no instruction, can be made of two of 16-bit pairs.
bool widens_words(const ir::DotForm& form, int lanes, const Machine& machine);

/// Whether it is a scalar `WordDot` of two `i16` by two, the only one that reaches a microcontroller's instructions.
bool is_pair_of_halves(ir::Expr e);

}  // namespace tdsl::codegen
