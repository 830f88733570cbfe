#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "tensor/codegen/math/functions.h"
#include "tensor/codegen/math/tools.h"
#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {
namespace {

using ir::fma;

/// Adding this rounds a small float to a whole number, which then stands in the low bits of the sum.
constexpr double kRounder = 0x1.8p23;
constexpr int kBias = 127;
constexpr int kMantissaBits = 23;

/// x = n log(2) + r, for a whole n and |r| <= log(2) / 2.
struct Reduced {
  Expr n;
  Expr r;
  /// n + bias, in the low bits.
  Expr biased;
};

Reduced reduce(Expr x, int bias) {
  // The high part is short, so that its product with n is exact even where it is not fused.
  constexpr double kLn2High = 0x1.62e4p-1;
  constexpr double kLn2Low = 0x1.7f7d1cp-20;
  const Expr rounder = like(x, kRounder + bias);
  const Expr sum = fma(x, like(x, std::numbers::log2e), rounder);
  const Expr n = sum - rounder;
  return {n, fma(n, like(x, -kLn2Low), fma(n, like(x, -kLn2High), x)), bits_of(sum)};
}

/// AVX-512's p * 2^n.
Expr scale(const ir::Exprs& operands) {
  constexpr int kCurrentRounding = 4;
  const Expr p = operands[0];
  ir::Exprs arguments{p, operands[1], p, ir::integer(p.lanes() == 16 ? i16 : i8, -1)};
  if (p.lanes() == 16) arguments.push_back(ir::integer(i32, kCurrentRounding));
  return ir::llvm_intrinsic(fmt::format("llvm.x86.avx512.mask.scalef.ps.{}", 32 * p.lanes()), p.type(), arguments);
}

/// `factor` times e^r, for |r| <= log(2) / 2.
Expr exp_near_zero(Expr r, double factor) {
  return polynomial(r, {factor, factor * 0.999999702, factor * 0.499991477, factor * 0.166676491, factor * 0.0418982469,
                        factor * 0.00828968454});
}

bool has_scale(Expr x, const Machine& machine) {
  return machine.vector_bytes == 64 && x.lanes() >= 4 && std::has_single_bit(static_cast<unsigned>(x.lanes()));
}

/// For x up to 89.
Expr bounded_exp(Expr x, const Machine& machine) {
  const auto [n, r, biased] = reduce(max(x, like(x, -104)), 2 * kBias);
  // Intel's cores take a hundred cycles to underflow, as every masked score would, but none to scale a zero.
  const Expr p = select(lt(x, like(x, -104)), like(x, 0), exp_near_zero(r, 1));
  if (has_scale(x, machine)) return in_pieces({p, n}, std::min(x.lanes(), 16), scale);
  // In two factors, since 2^n itself may be out of range.
  const Expr half = biased >> 1 << kMantissaBits;
  return p * float_of(half) * float_of((biased << kMantissaBits) - half);
}

/// For x up to 0, where one factor will do: the polynomial holds 2^-32 of it, which keeps the rest in range.
Expr falling_exp(Expr x, const Machine& machine) {
  if (has_scale(x, machine)) return bounded_exp(x, machine);
  const Reduced parts = reduce(max(x, like(x, -104)), kBias + 32);
  return exp_near_zero(parts.r, 0x1p-32) * float_of(parts.biased << kMantissaBits);
}

/// Whether `x` is clamped so that its exponential is a normal number.
bool is_moderate(Expr x) {
  constexpr double kLimit = 86;
  const auto is_limit = [](Expr e) {
    const Expr limit = e[1].is(Op::Broadcast) ? e[1][0] : e[1];
    return limit.is(Op::Constant) && std::abs(limit.float_value()) <= kLimit;
  };
  const bool clamps = (x.is(Op::Min) && x[0].is(Op::Max)) || (x.is(Op::Max) && x[0].is(Op::Min));
  return clamps && is_limit(x) && is_limit(x[0]);
}

Expr moderate_exp(Expr x, const Machine& machine) {
  const auto [n, r, biased] = reduce(x, kBias);
  const Expr p = exp_near_zero(r, 1);
  return has_scale(x, machine) ? in_pieces({p, n}, std::min(x.lanes(), 16), scale)
                               : p * float_of(biased << kMantissaBits);
}

Expr expm1_near_zero(Expr r) {
  return fma(r * r, polynomial(r, {0.49999997, 0.166665465, 0.0416674353, 0.00836627185, 0.00138706958}), r);
}

/// Row n is a polynomial in r for erf((n + r) / 3.75), where |r| <= 1/2.
constexpr double kErfPieces[16][6] = {
    {0, 0.300901115, -2.23364623e-07, -0.00713038258, -6.04193292e-06, 0.000157034781},
    {0.293918252, 0.280246824, -0.0199281629, -0.005698747, 0.000669447065, 0.000103906277},
    {0.54929924, 0.226407677, -0.0322002172, -0.00231394824, 0.000923506042, -1.96045289e-06},
    {0.742100954, 0.158662871, -0.0338475481, 0.00105314353, 0.000686048355, -8.12038052e-05},
    {0.868571997, 0.0964479893, -0.0274347998, 0.00291607738, 0.00023934881, -8.84118417e-05},
    {0.940653563, 0.0508562922, -0.0180824753, 0.00308070681, -0.000116201903, -4.88719852e-05},
    {0.9763484, 0.0232610833, -0.00992542226, 0.00227165432, -0.000245204836, -6.03366561e-06},
    {0.991706073, 0.00922887586, -0.0045930678, 0.00130576442, -0.000219137029, 1.49672305e-05},
    {0.997447014, 0.00317615247, -0.00180702086, 0.000609994517, -0.000130278015, 1.66580394e-05},
    {0.999311507, 0.000948172994, -0.000607453519, 0.000236437976, -5.90637719e-05, 1.06533362e-05},
    {0.999837577, 0.000245531643, -0.000175156558, 7.69513281e-05, -2.11835395e-05, 4.98884083e-06},
    {0.999966502, 5.51519734e-05, -4.27729028e-05, 2.1188609e-05, -8.82107088e-06, 1.83767088e-06},
    {0.99999398, 1.07460364e-05, -9.3475719e-06, 4.96133407e-06, -1.21960863e-06, 5.50025675e-07},
    {0.999999046, 1.81622318e-06, -1.42483179e-06, 9.91504521e-07, -1.4427568e-06, 1.36082519e-07},
    {0.999999881, 2.66270973e-07, -5.88728255e-07, 1.69573823e-07, 1.21336598e-06, 2.81502768e-08},
    {1, 0, 0, 0, 0, 0},
};

/// AVX-512 looks a coefficient up in one instruction, which takes half the multiplications and half the latency.
Expr erf_by_pieces(const ir::Exprs& operands) {
  const Expr x = operands[0];
  const Expr a = min(abs(x), like(x, 4));
  const Expr sum = fma(a, like(x, 3.75), like(x, kRounder));
  const Expr r = fma(a, like(x, 3.75), like(x, kRounder) - sum);
  const auto coefficient = [&](int power) {
    ir::Exprs column;
    for (const auto& piece : kErfPieces) column.push_back(ir::real(f32, piece[power]));
    return ir::llvm_intrinsic("llvm.x86.avx512.permvar.sf.512", x.type(), {lanes_of(column, 0, 16), bits_of(sum)});
  };
  Expr value = coefficient(5);
  for (int power = 4; power >= 0; --power) value = fma(value, r, coefficient(power));
  return with_sign_of(value, x);
}

}  // namespace

Expr exp_f32(Expr x, const Machine& machine) {
  return is_moderate(x) ? moderate_exp(x, machine) : bounded_exp(min(x, like(x, 89)), machine);
}

Expr expm1_f32(Expr x) {
  // Works on half of the result, since 2^n may be just out of range.
  const Reduced parts = reduce(min(max(x, like(x, -18)), like(x, 89)), kBias - 1);
  const Expr half_power = float_of(parts.biased << kMantissaBits);
  const Expr half = fma(half_power, expm1_near_zero(parts.r), half_power - like(x, 0.5));
  return select(lt(abs(x), like(x, 0x1p-25)), x, half + half);
}

Expr sigmoid_f32(Expr x, const Machine& machine) {
  const Expr e = falling_exp(-abs(x), machine);
  const Expr one = like(x, 1);
  return select(lt(x, like(x, 0)), e, one) / (e + one);
}

Expr tanh_f32(Expr x) {
  // tanh(a) = -m / (m + 2), where m = expm1(-2a). Then n matters little once it is large, so one step reduces enough.
  const Expr y = min(abs(x), like(x, 10)) * like(x, -2);
  const Reduced parts = reduce(y, kBias);
  const Expr r = fma(parts.n, like(x, -std::numbers::ln2), y);
  const Expr power = float_of(parts.biased << kMantissaBits);
  const Expr m = fma(power, expm1_near_zero(r), power - like(x, 1));
  return with_sign_of(m / (m + like(x, 2)), x);
}

Expr erf_f32(Expr x, const Machine& machine) {
  if (machine.vector_bytes == 64 && x.lanes() % 16 == 0) return in_pieces({x}, 16, erf_by_pieces);

  // erf(a) = 1 - 2^(a p(a)). Subtracting as expm1 does keeps small results accurate, so one formula serves every a.
  const Expr a = min(abs(x), like(x, 4));
  const Expr p = polynomial(a, {-1.62790704, -0.918444693, -0.148321569, 0.0278522093, -0.000265111332, -0.00182816689,
                                0.000557353604, -5.97538019e-05});
  const Expr rounder = like(x, kRounder + kBias);
  const Expr sum = fma(a, p, rounder);
  const Expr r = fma(a, p, rounder - sum);
  const Expr power = float_of(bits_of(sum) << kMantissaBits);
  const Expr q = polynomial(r, {0.693147182, 0.240226492, 0.0555036739, 0.00961830933, 0.00133873883, 0.000153828398});
  return with_sign_of(fma(power * r, q, power - like(x, 1)), x);
}

}  // namespace tdsl::codegen
