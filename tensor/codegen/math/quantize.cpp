#include "tensor/codegen/math/quantize.h"

#include <fmt/core.h>

#include <cmath>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/codegen/math/tools.h"
#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {
namespace {

/// The `i32` that a float is known to equal, if it fits 16 bits; else null.
Expr whole_value(Expr e) {
  if (e.is(Op::Broadcast)) {
    const Expr scalar = whole_value(e[0]);
    return scalar ? ir::broadcast(scalar, e.lanes()) : Expr();
  }
  if (e.is(Op::Cast) && is_integer(e[0].dtype()) && size_of(e[0].dtype()) <= 2) return ir::cast(i32, e[0]);
  const bool is_whole =
      e.is(Op::Constant) && std::abs(e.float_value()) <= UINT16_MAX && e.float_value() == std::floor(e.float_value());
  return is_whole ? ir::real(i32, e.float_value()) : Expr();
}

/// `(x != x ? 0 : round(x)) + zero`, cast to a narrow type.
struct Quantization {
  /// `x`, kept to what the type holds. NaN stays.
  Expr clamped;
  Expr zero;
};

std::optional<Quantization> quantization_in(Expr cast) {
  if (!cast.is(Op::Cast) || !is_integer(cast.dtype()) || size_of(cast.dtype()) > 2) return {};
  const Expr sum = cast[0];
  if (sum.dtype() != f32 || !sum.is(Op::Add)) return {};
  const Expr steps = sum[0];
  const Expr zero = whole_value(sum[1]);
  if (!zero || !steps.is(Op::Select) || !steps[2].is(Op::Round) || steps[0] != is_nan(steps[2][0]) ||
      steps[1] != like(steps, 0))
    return {};
  const ir::Range grid = ir::range_of(ir::variable("", cast.dtype()));
  const ir::Range zeros = ir::range_of(zero);
  if (zeros.lo < grid.lo || zeros.hi > grid.hi) return {};
  const auto end = [&](int64_t bound) { return ir::cast(f32, ir::integer(zero.type(), bound) - zero); };
  return Quantization{min(max(steps[2][0], end(grid.lo)), end(grid.hi)), zero};
}

/// The nearest `i32` to a small number. Of NaN, its low bits are 0.
Expr rounded(Expr x, const Machine& machine) {
  using enum Target::Family;
  if (x.lanes() < 4 || (machine.family != X86 && machine.family != RiscV))
    return ir::cast(i32, ir::unary(Op::Round, x));
  // x86 converts NaN to 0x80000000.
  const Expr number = machine.family == X86 ? x : select(is_nan(x), like(x, 0), x);
  return ir::llvm_intrinsic(fmt::format("llvm.lrint.v{0}i32.v{0}f32", x.lanes()), x.type().with(i32), {number});
}

/// For `f32(i32(q) - zero)` where `q` was just quantised with that zero point: the same without leaving the floats.
Expr round_trip(Expr cast) {
  const bool has_zero = cast[0].is(Op::Sub) && cast[0].dtype() == i32 && cast[0][0].is(Op::Cast);
  const std::optional<Quantization> parts = quantization_in(has_zero ? cast[0][0][0] : cast[0]);
  if (!parts || parts->zero != (has_zero ? cast[0][1] : ir::integer(parts->zero.type(), 0))) return {};
  // Adding so much rounds, and unlike `round` never gives -0.
  const Expr shift = like(cast, 0x1.8p23);
  return select(is_nan(parts->clamped), like(cast, 0), parts->clamped + shift - shift);
}

}  // namespace

Expr expand_quantize(Expr cast, const Machine& machine) {
  if (cast.dtype() == f32) return round_trip(cast);
  const std::optional<Quantization> parts = quantization_in(cast);
  if (!parts) return {};
  return ir::cast(cast.dtype(), rounded(parts->clamped, machine) + parts->zero);
}

}  // namespace tdsl::codegen
