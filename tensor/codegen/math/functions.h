// The elementary functions of f32, for any number of lanes, as plain arithmetic. docs/targets.md has their errors.
//
// Each polynomial is a minimax fit of the relative error of the whole function, made by Lawson's iteration with the
// coefficients rounded to f32 one at a time, lowest first.
#pragma once

#include "tensor/codegen/machine.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

ir::Expr exp_f32(ir::Expr x, const Machine& machine);
ir::Expr expm1_f32(ir::Expr x);
ir::Expr sigmoid_f32(ir::Expr x, const Machine& machine);
ir::Expr tanh_f32(ir::Expr x);
ir::Expr erf_f32(ir::Expr x, const Machine& machine);

ir::Expr log_f32(ir::Expr x);
ir::Expr log1p_f32(ir::Expr x);
ir::Expr pow_f32(ir::Expr x, ir::Expr y);

/// These two branch to a slower path when some lane is large.
ir::Expr sin_f32(ir::Expr x, const Machine& machine);
ir::Expr cos_f32(ir::Expr x, const Machine& machine);
ir::Expr atan_f32(ir::Expr x);

/// C's `fmodf`, which is exact. It loops once for every 27 bits of the quotient.
ir::Expr fmod_f32(ir::Expr x, ir::Expr y);

/// `Floor`, `Ceil`, `Round` or `Trunc` of an f32 or f64, without instructions that round.
ir::Expr round_by_adding(ir::Op op, ir::Expr x);

}  // namespace tdsl::codegen
