// NumPy's element-wise functions. They work on scalars too, and leave an untyped value untyped.
#include <numbers>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

using ir::Op;
using std::numbers::ln10;
using std::numbers::ln2;

template <Op kOp>
Value unary(Numeric x) {
  return apply(kOp, x);
}

template <Op kOp>
Value binary(Numeric x, Numeric y) {
  return apply(kOp, x, y);
}

/// Whole numbers are already rounded.
template <Op kOp>
Value rounded(Numeric x) {
  return is_integer(x.dtype()) ? x : apply(kOp, x);
}

template <Value (*kFormula)(Value)>
Value on_floats(Numeric x) {
  return float_map(x, [](Value element) { return kFormula(element); });
}

template <Value (*kFormula)(Value, Value)>
Value on_float_pairs(Numeric x, Numeric y) {
  return float_map({x, y}, [](const Values& elements) { return kFormula(elements[0], elements[1]); });
}

template <Value (*kFormula)(Value)>
Value on_each(Numeric x) {
  return elementwise("map", Values(1, x), [](const Values& elements) { return kFormula(elements[0]); });
}

template <Value (*kFormula)(Value, Value)>
Value on_pairs(Numeric x, Numeric y) {
  return elementwise("map", unify("the function", {x, y}),
                     [](const Values& elements) { return kFormula(elements[0], elements[1]); });
}

Value reinterpret(Numeric x, DType type) {
  const Value typed = settle(x);
  if (size_of(type) != size_of(typed.dtype()) || type == boolean) {
    fail("cannot read the bits of {} as {}", name_of(typed.dtype()), name_of(type));
  }
  if (typed.dtype() == boolean) return cast(type, typed);
  return elementwise("bitcast", Values(1, typed),
                     [&](const Values& elements) { return wrap(ir::bitcast(type, to_expr(elements[0]))); });
}

Value sign_bit(Value x) {
  if (!is_float(x.dtype())) return x < 0;
  return (x.dtype() == f64 || x.is_untyped() ? reinterpret(cast(f64, x), i64) : reinterpret(cast(f32, x), i32)) < 0;
}

Value copy_sign(Value x, Value y) { return select(sign_bit(y), -abs(x), abs(x)); }
Value signum(Value x) { return is_unsigned(x.dtype()) ? min(x, 1) : select(x > 0, 1, select(x < 0, -1, x)); }
Value is_nan(Value x) { return x != x; }  // NOLINT(misc-redundant-expression): only NaN differs from itself.
Value is_infinite(Value x) { return is_float(x.dtype()) ? abs(x) == kInf : is_nan(x); }
Value is_finite(Value x) { return is_float(x.dtype()) ? abs(x) < kInf : !is_nan(x); }

Value tangent(Value x) { return sin(x) / cos(x); }
Value arc_sine(Value x) { return atan(x / sqrt((1 - x) * (1 + x))); }
Value arc_cosine(Value x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }

Value arc_tangent(Value y, Value x) {
  // The quotient of two zeros or two infinities is NaN, though their angle is defined.
  const Value slope = select(abs(x) == abs(y), select(x == 0, 0 * abs(x), 1), abs(y / x));
  return copy_sign(select(sign_bit(x), kPi - atan(slope), atan(slope)), y);
}

/// Half of exp(x), which does not overflow before the result does.
Value half_exp(Value x) { return 0.5 * exp(0.5 * x) * exp(0.5 * x); }

Value hyperbolic_sine(Value x) {
  const Value e = expm1(abs(x));
  return copy_sign(select(abs(x) < 20, 0.5 * (e + e / (e + 1)), half_exp(abs(x))), x);
}

Value hyperbolic_cosine(Value x) { return half_exp(abs(x)) + 0.5 * exp(-abs(x)); }

/// Past this, x * x + 1 rounds to x * x, which may overflow.
constexpr double kLarge = 1e9;

Value area_sine(Value x) {
  const Value a = abs(x);
  return copy_sign(select(a > kLarge, log(a) + ln2, log1p(a + a * a / (1 + sqrt(1 + a * a)))), x);
}

Value area_cosine(Value x) { return select(x > kLarge, log(x) + ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))); }
Value area_tangent(Value x) { return copy_sign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x); }

Value binary_exp(Value x) { return apply(Op::Pow, 2.0, x); }

/// Worked out in `f64`, so that an `f32` power of the base gives a whole number.
Value logarithm(Value x, double log_of_base) {
  return x.is_untyped() ? log(x) / log_of_base : cast(x.dtype(), log(cast(f64, x)) / log_of_base);
}
Value binary_log(Value x) { return logarithm(x, ln2); }
Value decimal_log(Value x) { return logarithm(x, ln10); }

Value cube_root(Value x) {
  const Value a = abs(x);
  const Value guess = apply(Op::Pow, a, 1.0 / 3);
  // One step of Newton's method removes the error of the rounded exponent.
  return copy_sign(select(a > 0 && a < kInf, guess - (guess - a / (guess * guess)) / 3, a), x);
}

Value in_degrees(Value x) { return x * (180 / kPi); }
Value in_radians(Value x) { return x * (kPi / 180); }

Value reciprocal_root(Value x) { return 1 / sqrt(x); }

Value hypotenuse(Value x, Value y) {
  const Value large = max(abs(x), abs(y));
  const Value ratio = min(abs(x), abs(y)) / large;
  return select(is_infinite(x) || is_infinite(y), kInf, select(large == 0, large, large * sqrt(1 + ratio * ratio)));
}

Value log_add_exp(Value x, Value y) { return select(x == y, x + ln2, max(x, y) + log1p(exp(-abs(x - y)))); }

Value truncated_remainder(Value x, Value y) {
  if (is_float(x.dtype())) return copy_sign(abs(x) % abs(y), x);
  const Value rest = x % y;
  return is_unsigned(x.dtype()) ? rest : select(rest != 0 && (x < 0) != (y < 0), rest - y, rest);
}

Value truncated_quotient(Value x, Value y) {
  if (is_float(x.dtype())) return narrowed(trunc(widened(x) / widened(y)), x);
  return is_unsigned(x.dtype()) ? x / y : select(x % y != 0 && (x < 0) != (y < 0), x / y + 1, x / y);
}

Value floored_quotient(Value x, Value y) {
  if (!is_float(x.dtype())) return x / y;
  if (is_half(x.dtype())) return narrowed(floored_quotient(widened(x), widened(y)), x);
  // `x / y` may round up to a whole number that the true quotient falls short of. The remainder is exact.
  const Value rest = truncated_remainder(x, y);
  const Value quotient = round((x - rest) / y) - select(rest != 0 && (rest < 0) != (y < 0), 1.0, 0.0);
  return select(y == 0, x / y, select(quotient == 0, copy_sign(0.0, x / y), quotient));
}

Value repeated_product(Value x, int64_t count) {
  if (count <= 1) return count == 1 ? x : x * 0 + 1;
  const Value root = repeated_product(x, count / 2);
  return count % 2 == 0 ? root * root : root * root * x;
}

Value power(Value x, Value y) {
  const std::optional<double> known = cast(f64, y).as_double();
  if (is_float(x.dtype())) {
    // These are within two roundings of the true power, and agree with it at zeros and infinities.
    for (const int count : {1, 2, 3}) {
      if (known == count) return narrowed(repeated_product(widened(x), count), x);
    }
    return apply(Op::Pow, x, y);
  }
  if (known && *known >= 0 && *known <= 64) return repeated_product(x, static_cast<int64_t>(*known));
  x = settle(x);
  y = settle(y);
  const Value bits = fold(axis("bit", 8 * size_of(x.dtype())), tuple({cast(x.dtype(), 1), x, y}), [](Value state) {
    const auto [result, square, rest] = unpack<3>(state);
    return tuple({select((rest & 1) == 1, result * square, result), square * square, rest >> 1});
  });
  return is_unsigned(x.dtype()) ? bits.member(0) : select(y < 0 && abs(x) != 1, 0, bits.member(0));
}

Value clamp(Numeric x, Numeric low, Numeric high) {
  Values operands(1, x);
  if (!low.is_none()) operands.push_back(low);
  if (!high.is_none()) operands.push_back(high);
  return elementwise("clamp", unify("clamp", operands), [&](const Values& elements) {
    const Value raised = low.is_none() ? elements[0] : max(elements[0], elements[1]);
    return high.is_none() ? raised : min(raised, elements.back());
  });
}

Value skipping_nan(Value x, Value y, Value both) { return select(is_nan(x), y, select(is_nan(y), x, both)); }
Value number_max(Value x, Value y) { return skipping_nan(x, y, max(x, y)); }
Value number_min(Value x, Value y) { return skipping_nan(x, y, min(x, y)); }
Value step(Value x, Value at_zero) { return select(x == 0, at_zero, max(signum(x), 0)); }
Value cardinal_sine(Value x) { return select(x == 0, 1, sin(kPi * x) / (kPi * x)); }

}  // namespace

Operators elementwise_operators() {
  return {
      {"abs(x)", "The absolute value.", unary<Op::Abs>},
      {"sign(x)", "-1, 0 or 1; NaN for NaN.", on_each<signum>},
      {"signbit(x)", "Whether the sign bit is set.", on_each<sign_bit>},
      {"copysign(x, y)", "The magnitude of `x` with the sign of `y`.", on_float_pairs<copy_sign>},
      {"floor(x)", "Rounds down.", rounded<Op::Floor>},
      {"ceil(x)", "Rounds up.", rounded<Op::Ceil>},
      {"round(x)", "Rounds to the nearest whole number, ties to even.", rounded<Op::Round>},
      {"rint(x)", "NumPy's other name for `round`.", rounded<Op::Round>},
      {"trunc(x)", "Rounds towards zero.", rounded<Op::Trunc>},
      {"square(x)", "`x * x`.", [](Numeric x) { return x * x; }},
      {"reciprocal(x)", "`1 / x`, of floats.", [](Numeric x) { return 1 / floating(x); }},
      {"sqrt(x)", "The square root.", unary<Op::Sqrt>},
      {"rsqrt(x)", "`1 / sqrt(x)`.", on_floats<reciprocal_root>},
      {"cbrt(x)", "The cube root.", on_floats<cube_root>},
      {"hypot(x, y)", "`sqrt(x * x + y * y)`, without overflow on the way.", on_float_pairs<hypotenuse>},
      {"pow(x, y)", "`x` to the power `y`. On integers a negative power is truncated towards zero.", on_pairs<power>},
      {"power(x, y)", "NumPy's other name for `pow`.", on_pairs<power>},
      {"exp(x)", "The exponential.", unary<Op::Exp>},
      {"exp2(x)", "2 to the power `x`.", on_floats<binary_exp>},
      {"expm1(x)", "`exp(x) - 1`, accurate near 0.", unary<Op::Expm1>},
      {"log(x)", "The natural logarithm.", unary<Op::Log>},
      {"log2(x)", "The logarithm to base 2.", on_floats<binary_log>},
      {"log10(x)", "The logarithm to base 10.", on_floats<decimal_log>},
      {"log1p(x)", "`log(1 + x)`, accurate near 0.", unary<Op::Log1p>},
      {"logaddexp(x, y)", "`log(exp(x) + exp(y))`, without overflow on the way.", on_float_pairs<log_add_exp>},
      {"erf(x)", "The error function.", unary<Op::Erf>},
      {"sin(x)", "The sine.", unary<Op::Sin>},
      {"cos(x)", "The cosine.", unary<Op::Cos>},
      {"tan(x)", "The tangent.", on_floats<tangent>},
      {"sinc(x)", "`sin(pi * x) / (pi * x)`, and 1 at 0.", on_floats<cardinal_sine>},
      {"asin(x)", "The inverse sine.", on_floats<arc_sine>},
      {"acos(x)", "The inverse cosine.", on_floats<arc_cosine>},
      {"atan(x)", "The inverse tangent.", unary<Op::Atan>},
      {"atan2(y, x)", "The angle of the point (x, y), from -pi to pi.", on_float_pairs<arc_tangent>},
      {"sinh(x)", "The hyperbolic sine.", on_floats<hyperbolic_sine>},
      {"cosh(x)", "The hyperbolic cosine.", on_floats<hyperbolic_cosine>},
      {"tanh(x)", "The hyperbolic tangent.", unary<Op::Tanh>},
      {"asinh(x)", "The inverse hyperbolic sine.", on_floats<area_sine>},
      {"acosh(x)", "The inverse hyperbolic cosine.", on_floats<area_cosine>},
      {"atanh(x)", "The inverse hyperbolic tangent.", on_floats<area_tangent>},
      {"arcsin(x)", "NumPy's other name for `asin`.", on_floats<arc_sine>},
      {"arccos(x)", "NumPy's other name for `acos`.", on_floats<arc_cosine>},
      {"arctan(x)", "NumPy's other name for `atan`.", unary<Op::Atan>},
      {"arctan2(y, x)", "NumPy's other name for `atan2`.", on_float_pairs<arc_tangent>},
      {"arcsinh(x)", "NumPy's other name for `asinh`.", on_floats<area_sine>},
      {"arccosh(x)", "NumPy's other name for `acosh`.", on_floats<area_cosine>},
      {"arctanh(x)", "NumPy's other name for `atanh`.", on_floats<area_tangent>},
      {"degrees(x)", "Radians as degrees.", on_floats<in_degrees>},
      {"radians(x)", "Degrees as radians.", on_floats<in_radians>},
      {"isnan(x)", "Whether it is NaN.", on_each<is_nan>},
      {"isinf(x)", "Whether it is infinite.", on_each<is_infinite>},
      {"isfinite(x)", "Whether it is neither infinite nor NaN.", on_each<is_finite>},
      {"maximum(x, y)", "The greater; NaN wins.", binary<Op::Max>},
      {"minimum(x, y)", "The lesser; NaN wins.", binary<Op::Min>},
      {"fmax(x, y)", "The greater; NaN loses.", on_pairs<number_max>},
      {"fmin(x, y)", "The lesser; NaN loses.", on_pairs<number_min>},
      {"clamp(x, low?, high?)", "`min(max(x, low), high)`.", clamp},
      {"clip(x, low?, high?)", "NumPy's name for `clamp`.", clamp},
      {"heaviside(x, at_zero)", "0 below zero and 1 above.", on_pairs<step>},
      {"fmod(x, y)", "The remainder with the sign of `x`, as in C.", on_pairs<truncated_remainder>},
      {"trunc_divide(x, y)", "The quotient rounded towards zero, as in C.", on_pairs<truncated_quotient>},
      {"floor_divide(x, y)", "The exact quotient rounded down, so `floor_divide(1, 0.1)` is 9.",
       on_pairs<floored_quotient>},
      {"where(condition, x, y)", "`condition ? x : y`.",
       [](Numeric condition, Numeric x, Numeric y) { return select(condition, x, y); }},
      {"bitcast(x, dtype)", "The same bits as another type of the same size.", reinterpret},
  };
}

}  // namespace tdsl::ops
