#include "tensor/codegen/math/functions.h"
#include "tensor/codegen/math/tools.h"

namespace tdsl::codegen {

Expr round_by_adding(Op op, Expr x) {
  // From here on every float is whole.
  const Expr limit = like(x, x.dtype() == f64 ? 0x1p52 : 0x1p23);
  const Expr one = like(x, 1);
  const Expr a = abs(x);
  const Expr magnitude = a + limit - limit;
  const Expr nearest = with_sign_of(magnitude, x);
  Expr whole = magnitude;
  if (op == Op::Trunc) whole = select(lt(a, magnitude), magnitude - one, magnitude);
  if (op == Op::Floor) whole = select(lt(x, nearest), nearest - one, nearest);
  if (op == Op::Ceil) whole = select(lt(nearest, x), nearest + one, nearest);
  return select(lt(a, limit), with_sign_of(whole, x), x);
}

Expr fmod_f32(Expr x, Expr y) {
  // Long division in f64, where the product of an f32 and 28 bits of quotient is exact.
  constexpr uint64_t kMantissa = (uint64_t{1} << 52) - 1;
  constexpr int kMostSteps = 12;
  const Expr defined = both(lt(abs(x), like(x, kInfinity)), lt(like(y, 0), abs(y)));
  const Expr divisor = ir::cast(f64, abs(y));
  const Expr rest = ir::variable("rest", divisor.type());
  const Expr scaled = float_of((bits_of(rest) & ~kMantissa) | (bits_of(divisor) & kMantissa)) * like(rest, 0x1p-27);
  const Expr step = max(scaled, divisor);
  const Expr unfinished = le(divisor, rest);
  const Expr next = select(unfinished, rest - ir::unary(Op::Trunc, rest / step) * step, rest);

  const Expr first = ir::cast(f64, select(defined, abs(x), like(x, kNan)));
  const Expr loop = ir::fold(ir::index_variable("digit", 0, kMostSteps), any_lane(unfinished), {rest}, {first}, {next});
  return with_sign_of(ir::cast(f32, ir::member(loop, 0)), x);
}

}  // namespace tdsl::codegen
