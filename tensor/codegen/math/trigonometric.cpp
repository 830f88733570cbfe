#include <numbers>

#include "tensor/codegen/math/functions.h"
#include "tensor/codegen/math/tools.h"

namespace tdsl::codegen {
namespace {

using ir::cast;
using ir::fma;
using std::numbers::pi;

enum class Wave : uint8_t { Sine, Cosine };

// Both reductions take a >= 0, and give an angle within a quarter turn of 0 whose sine is the wave's value at a.

/// Subtracts a multiple of pi, which is split into parts whose products lose nothing that matters.
Expr reduce_moderate(Expr a, Wave wave, bool fused) {
  const Expr rounder = like(a, 0x1.8p23);
  const Expr turns = like(a, 1 / pi);
  const Expr half = like(a, 0.5);
  const Expr sum = wave == Wave::Sine ? fma(a, turns, rounder) : fma(a, turns, half) + rounder;
  const Expr multiple = wave == Wave::Sine ? sum - rounder : sum - rounder - half;

  const std::vector<double> parts = fused ? std::vector{0x1.921fb6p1, -0x1.777a5cp-24, -0x1.ee59dap-49}
                                          : std::vector{0x1.922p1, -0x1.2aep-17, -0x1.deap-30, 0x1.184698p-43};
  Expr angle = a;
  for (const double part : parts) angle = fma(multiple, like(a, -part), angle);
  return float_of(bits_of(angle) ^ bits_of(sum) << 31);
}

/// Payne and Hanek's method, for a >= 1: of a / pi, computes only the lowest whole bit and the fraction.
Expr reduce_large(Expr a, Wave wave) {
  // 2^232 / pi, from its high end.
  constexpr uint64_t kInversePi[] = {0x517cc1b727, 0x220a94fe13abe8fa, 0x9a6ee06db14acc9e, 0x21c820ff28b1d5ef};
  const Expr bits = cast(u64, bits_of(a));
  const auto word = [&](uint64_t value) { return word_like(bits, value); };
  const Expr mantissa = (bits & 0x7fffff) | word(0x800000);
  const Expr exponent = (bits >> 23) - word(127);
  const auto digits = [&](int i) {
    return select(lt(exponent, word(64)), word(kInversePi[i]), word(kInversePi[i + 1]));
  };
  const auto window = [&](int i) {
    const Expr shift = exponent & 63;
    return ir::binary(Op::Shl, digits(i), shift) | ir::binary(Op::Shr, digits(i + 1), word(64) - shift);
  };

  // Fixed point, in which 2^63 stands for pi.
  constexpr uint64_t kQuarterTurn = uint64_t{1} << 62;
  const Expr phase =
      mantissa * window(0) + (mantissa * (window(1) >> 32) >> 32) + word(wave == Wave::Sine ? 0 : kQuarterTurn);
  const Expr rest = cast(f32, cast(f64, ir::bitcast(i64, phase << 1)) * ir::real(a.type().with(f64), pi * 0x1p-64));
  const Expr sign = cast(u32, (phase + word(kQuarterTurn)) >> 63) << 31;
  return select(eq(a, like(a, kInfinity)), like(a, kNan), float_of(bits_of(rest) ^ sign));
}

Expr wave_at(Expr a, Wave wave, const Machine& machine) {
  const Expr is_large = lt(like(a, machine.has_fma ? 16384 : 2048), a);
  // A fold of one step that may not be taken is a branch.
  const Expr usual = ir::variable("angle", a.type());
  const Expr angle = ir::member(
      ir::fold(ir::index_variable("once", 0, 1), any_lane(is_large), {usual},
               {reduce_moderate(a, wave, machine.has_fma)}, {select(is_large, reduce_large(a, wave), usual)}),
      0);
  const Expr square = angle * angle;
  const Expr p = polynomial(square, {-0.166666597, 0.00833306648, -0.000198094407, 2.60514048e-06});
  const Expr value = fma(angle * square, p, angle);
  // Rounding must not carry a value past 1, where `acos` or `sqrt(1 - c * c)` would make it NaN.
  return min(max(value, like(a, -1)), like(a, 1));
}

}  // namespace

Expr sin_f32(Expr x, const Machine& machine) {
  return float_of(bits_of(wave_at(abs(x), Wave::Sine, machine)) ^ sign_bit(x));
}

Expr cos_f32(Expr x, const Machine& machine) { return wave_at(abs(x), Wave::Cosine, machine); }

Expr atan_f32(Expr x) {
  const Expr a = abs(x);
  const Expr is_steep = lt(like(x, 1), a);
  const Expr slope = select(is_steep, like(x, 1) / a, a);
  const Expr square = slope * slope;
  const Expr p = polynomial(square, {-0.333331525, 0.199937686, -0.142110243, 0.106658928, -0.0755199343, 0.0432094261,
                                     -0.0163665209, 0.00292035984});
  const Expr angle = fma(slope * square, p, slope);
  return with_sign_of(select(is_steep, like(x, pi / 2) - angle, angle), x);
}

}  // namespace tdsl::codegen
