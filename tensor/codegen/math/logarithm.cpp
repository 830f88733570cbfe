#include <bit>
#include <numbers>

#include "tensor/codegen/math/functions.h"
#include "tensor/codegen/math/tools.h"

namespace tdsl::codegen {
namespace {

using ir::cast;
using ir::fma;

/// A positive normal float as m 2^n, where m is within a factor of sqrt(2) of 1.
struct Split {
  Expr m;
  Expr n;
};

Split split(Expr x) {
  constexpr double kLeast = std::numbers::sqrt2 / 2;
  const bool wide = x.dtype() == f64;
  const uint64_t mantissa_bits = wide ? 52 : 23;
  const Expr bits = ir::bitcast(wide ? i64 : i32, x);
  const Expr least =
      word_like(bits, wide ? std::bit_cast<uint64_t>(kLeast) : std::bit_cast<uint32_t>(static_cast<float>(kLeast)));
  const Expr above = bits - least;
  const Expr n = wide ? cast(i32, above >> mantissa_bits) : above >> mantissa_bits;
  return {float_of((above & ((uint64_t{1} << mantissa_bits) - 1)) + least), cast(x.dtype(), n)};
}

/// n log(2) + log(1 + f)
Expr log_of_parts(Expr f, Expr n) {
  const Expr p = polynomial(
      f, {-0.499999911, 0.333339483, -0.250017822, 0.199621513, -0.165701091, 0.149169251, -0.143093601, 0.0873943046});
  return fma(n, like(f, std::numbers::ln2), fma(f * f, p, f));
}

/// `logarithm` where x is positive and finite, and else the logarithm of x.
Expr with_special_cases(Expr x, Expr logarithm) {
  const Expr zero = like(x, 0);
  const Expr not_positive = select(eq(x, zero), like(x, -kInfinity), like(x, kNan));
  return select(lt(zero, x), select(lt(x, like(x, kInfinity)), logarithm, x), not_positive);
}

Expr log2_f64(Expr x) {
  const auto [m, n] = split(x);
  const Expr s = (m - like(x, 1)) / (m + like(x, 1));
  const Expr p = polynomial(
      s * s, {2.8853900817901623, 0.96179667325731022, 0.57708359992599467, 0.41167187261907462, 0.34074504800905892});
  return with_special_cases(x, fma(s, p, n));
}

/// Only as wide in range and as precise as an f32 needs.
Expr exp2_f64(Expr unbounded) {
  const Expr x = min(max(unbounded, like(unbounded, -160)), like(unbounded, 130));
  const Expr rounder = like(x, 0x1.8p52 + 1023);
  const Expr sum = x + rounder;
  const Expr p =
      polynomial(x - (sum - rounder), {1, 0.69314720285519349, 0.24022647913610148, 0.055503324709238994,
                                       0.0096184373589491522, 0.0013398874477950316, 0.00015353361716562847});
  return p * float_of(bits_of(sum) << 52);
}

/// Null unless the exponent is one of the constants that have a cheaper formula.
Expr small_power(Expr x, Expr y) {
  const auto is = [&](double exponent) { return y == like(y, exponent); };
  if (is(1)) return x;
  if (is(2)) return x * x;
  if (is(3)) return x * x * x;
  if (is(-1)) return like(x, 1) / x;
  if (is(0.5)) return select(eq(x, like(x, -kInfinity)), like(x, kInfinity), abs(ir::unary(Op::Sqrt, x)));
  return {};
}

}  // namespace

Expr log_f32(Expr x) {
  const Expr denormal = lt(x, like(x, 0x1p-126));
  const auto [m, n] = split(select(denormal, x * like(x, 0x1p23), x));
  return with_special_cases(x, log_of_parts(m - like(x, 1), select(denormal, n - like(x, 23), n)));
}

Expr log1p_f32(Expr x) {
  const Expr one = like(x, 1);
  const Expr sum = x + one;
  const auto [m, n] = split(sum);
  // What the sum lost in rounding comes back to first order.
  const Expr lost = (x - (sum - one)) / sum;
  return select(eq(sum, one), x, with_special_cases(sum, log_of_parts(m - one, n) + lost));
}

Expr pow_f32(Expr x, Expr y) {
  if (const Expr cheap = small_power(x, y)) return cheap;
  // The exponential multiplies the logarithm's error by up to 150, so both are done in f64.
  const Expr magnitude = cast(f32, exp2_f64(cast(f64, y) * log2_f64(cast(f64, abs(x)))));

  const auto is_whole = [](Expr e) { return eq(ir::unary(Op::Round, e), e); };
  const Expr one = like(x, 1);
  const Expr infinity = like(x, kInfinity);
  const Expr is_odd = both(is_whole(y), negate(is_whole(y * like(y, 0.5))));
  const Expr undefined = both(both(lt(x, like(x, 0)), ne(abs(x), infinity)), negate(is_whole(y)));
  const Expr is_one = either(either(eq(y, like(y, 0)), eq(x, one)), both(eq(abs(x), one), eq(abs(y), infinity)));
  return select(is_one, one, select(undefined, like(x, kNan), select(is_odd, with_sign_of(magnitude, x), magnitude)));
}

}  // namespace tdsl::codegen
