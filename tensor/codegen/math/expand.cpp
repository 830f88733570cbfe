#include "tensor/codegen/math/expand.h"

#include <fmt/core.h>

#include "tensor/arith/range.h"
#include "tensor/codegen/intrinsics.h"
#include "tensor/codegen/math/dots.h"
#include "tensor/codegen/math/functions.h"
#include "tensor/codegen/math/halves.h"
#include "tensor/codegen/math/narrow.h"
#include "tensor/codegen/math/quantize.h"
#include "tensor/codegen/math/tools.h"
#include "tensor/ir/look_up.h"
#include "tensor/ir/reducer.h"

namespace tdsl::codegen {
namespace {

using ir::Reducer;

Expr call_for_each_lane(std::string_view function, Expr e) {
  return in_pieces({e.operands().begin(), e.operands().end()}, 1,
                   [&](const ir::Exprs& scalars) { return invoke_math(function, scalars); });
}

Expr sigmoid_f64(Expr x) {
  const Expr e = ir::unary(Op::Exp, -abs(x));
  return select(lt(x, like(x, 0)), e, like(x, 1)) / (e + like(x, 1));
}

/// From C's remainder, which has the dividend's sign.
Expr modulo(Expr rest, Expr divisor) {
  const Expr zero = like(rest, 0);
  const Expr moved = select(ne(lt(rest, zero), lt(divisor, zero)), rest + divisor, rest);
  return select(eq(rest, zero), with_sign_of(zero, divisor), moved);
}

Expr expand_float(Expr e, const Machine& machine) {
  const bool wide = e.dtype() == f64;
  switch (e.op()) {
    case Op::Exp: return wide ? call_for_each_lane("exp", e) : exp_f32(e[0], machine);
    case Op::Expm1: return wide ? call_for_each_lane("expm1", e) : expm1_f32(e[0]);
    case Op::Log: return wide ? call_for_each_lane("log", e) : log_f32(e[0]);
    case Op::Log1p: return wide ? call_for_each_lane("log1p", e) : log1p_f32(e[0]);
    case Op::Tanh: return wide ? call_for_each_lane("tanh", e) : tanh_f32(e[0]);
    case Op::Sigmoid: return wide ? sigmoid_f64(e[0]) : sigmoid_f32(e[0], machine);
    case Op::Erf: return wide ? call_for_each_lane("erf", e) : erf_f32(e[0], machine);
    case Op::Sin: return wide ? call_for_each_lane("sin", e) : sin_f32(e[0], machine);
    case Op::Cos: return wide ? call_for_each_lane("cos", e) : cos_f32(e[0], machine);
    case Op::Atan: return wide ? call_for_each_lane("atan", e) : atan_f32(e[0]);
    case Op::Pow: return wide ? call_for_each_lane("pow", e) : pow_f32(e[0], e[1]);
    case Op::Mod: return modulo(wide ? call_for_each_lane("fmod", e) : fmod_f32(e[0], e[1]), e[1]);
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return machine.rounds_floats ? Expr() : round_by_adding(e.op(), e[0]);
    case Op::Add:
      if (e[1].is(Op::Mul)) return ir::fma(e[1][0], e[1][1], e[0]);
      return e[0].is(Op::Mul) ? ir::fma(e[0][0], e[0][1], e[1]) : Expr();
    // A product minus something stays apart: in `x * scale - max(x * scale)` the two must round alike.
    case Op::Sub: return e[1].is(Op::Mul) && !e[0].is(Op::Mul) ? ir::fma(-e[1][0], e[1][1], e[0]) : Expr();
    default: return {};
  }
}

/// Folds the upper half of the lanes onto the lower until one is left.
Expr combine_lanes(Reducer reducer, Expr vector) {
  const int lanes = vector.lanes();
  if (lanes == 1) return vector;
  const int half = lanes / 2;
  const Expr combined =
      combine_lanes(reducer, combine(reducer, lanes_of({vector}, 0, half), lanes_of({vector}, half, half)));
  return lanes % 2 == 0 ? combined : combine(reducer, combined, lanes_of({vector}, lanes - 1, 1));
}

/// Helium has no lanes of 64 bits, but one instruction for the rounded upper half of a product, which `rescale` takes.
Expr upper_product(Expr cast) {
  if (!cast[0].is(Op::Shr) || ir::constant_value(cast[0][1]) != 32 || !cast[0][0].is(Op::Add)) return {};
  const auto narrow = [](Expr wide) {
    const Expr scalar = wide.is(Op::Broadcast) ? wide[0] : wide;
    const bool fits = scalar.is(Op::Cast)
                          ? scalar[0].dtype() == i32
                          : ir::range_of(scalar).lo >= INT32_MIN && ir::range_of(scalar).hi <= INT32_MAX;
    return fits ? ir::cast(i32, wide) : Expr();
  };
  const size_t place = cast[0][0][0].is(Op::Mul) ? 0 : 1;
  const Expr product = cast[0][0][place];
  const Expr rest = cast[0][0][1 - place];
  if (!product.is(Op::Mul) || !narrow(product[0]) || !narrow(product[1])) return {};
  for (const Expr x : product.operands()) {
    if (rest != ((x << 32) | word_like(x, 1U << 31))) continue;
    const ir::Exprs arguments = {narrow(product[0]), narrow(product[1]), ir::integer(i32, 0)};
    return narrow(x) + ir::llvm_intrinsic("llvm.arm.mve.vrmulh.v4i32", cast.type(), arguments);
  }
  return {};
}

}  // namespace

Expr expand(Expr e, const Machine& machine) {
  if (e.type().handle) return {};
  if (e.is(Op::WordDot)) return expand_dot(e, machine);
  if (e.is(Op::Intrinsic) && &e.intrinsic() == &ir::kLookUp) return expand_look_up(e, machine);
  if (const Expr quick = e.is(Op::Cast) ? expand_quantize(e, machine) : Expr()) return quick;
  const bool is_helium = machine.integer_lanes > 1 && e.type() == ir::Type(i32, machine.integer_lanes);
  if (const Expr upper = is_helium && e.is(Op::Cast) ? upper_product(e) : Expr()) return upper;
  if (const Expr plain = expand_halves(e, machine)) return plain;
  if (const Expr narrow = narrow_indices(e, machine)) return narrow;
  if (e.is(Op::Across) && e.reducer() != Reducer::Any && e.reducer() != Reducer::All) {
    if (machine.integer_lanes > 1 && e.reducer() == Reducer::Sum && e.dtype() == i32)
      return ir::llvm_intrinsic(fmt::format("llvm.vector.reduce.add.v{}i32", e[0].lanes()), i32, {e[0]});
    return combine_lanes(e.reducer(), e[0]);
  }
  if (e.is(Op::Extent)) return min(max(e[0], ir::integer(e.type(), 0)), ir::integer(e.type(), ir::kMaxExtent));
  return is_float(e.dtype()) ? expand_float(e, machine) : Expr();
}

}  // namespace tdsl::codegen
