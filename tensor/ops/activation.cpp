// Activation functions. NaN passes through each.
#include <numbers>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

Value gelu(Numeric x, std::string_view form) {
  return float_map(x, [&](Value v) {
    if (form == "erf") return 0.5 * v * (1 + erf(v * (std::numbers::sqrt2 / 2)));
    // This is `(1 + tanh(u)) / 2`, without the cancellation below zero.
    return v * sigmoid(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (v + 0.044715 * v * v * v));
  });
}

Value leaky_relu(Numeric x, Numeric slope) {
  // A slope that is a bare number would else be rounded to a half float.
  if (is_half(x.dtype()) && slope.is_untyped() && slope.rank() == 0)
    return float_map(x, [&](Value v) { return select(v < 0, v * slope, v); });
  return elementwise("leaky_relu", unify("leaky_relu", {x, slope}),
                     [](const Values& v) { return select(v[0] < 0, v[0] * v[1], v[0]); });
}

Value exponential_unit(Value x, double alpha) { return select(x < 0, alpha * expm1(x), x); }

Value elu(Numeric x, double alpha) {
  return float_map(x, [&](Value v) { return exponential_unit(v, alpha); });
}

Value selu(Numeric x, double alpha, double gamma) {
  return float_map(x, [&](Value v) { return gamma * exponential_unit(v, alpha); });
}

Value celu(Numeric x, double alpha) {
  return float_map(x, [&](Value v) { return select(v < 0, alpha * expm1(v / alpha), v); });
}

Value hard_sigmoid(Numeric x, double slope, double offset) {
  return float_map(x, [&](Value v) { return clamp(slope * v + offset, 0, 1); });
}

Value hard_swish(Numeric x) {
  return float_map(x, [](Value v) { return v * hard_sigmoid(v, 1.0 / 6, 0.5); });
}

Value silu(Numeric x, double beta) {
  return float_map(x, [&](Value v) { return v * sigmoid(beta == 1 ? v : beta * v); });
}

Value softplus(Numeric x) {
  return float_map(x, [](Value v) { return max(v, 0) + log1p(exp(-abs(v))); });
}

Value softsign(Numeric x) {
  return float_map(x, [](Value v) { return v / (1 + abs(v)); });
}

Value mish(Numeric x) {
  return float_map(x, [](Value v) { return v * tanh(tdsl::softplus(v)); });
}

Value thresholded_relu(Numeric x, double threshold) {
  return float_map(x, [&](Value v) { return select(v <= threshold, 0, v); });
}

Value shrink(Numeric x, double threshold, double bias) {
  return float_map(x, [&](Value v) { return select(abs(v) <= threshold, 0, select(v < 0, v + bias, v - bias)); });
}

}  // namespace

Operators activation_operators() {
  return {
      {"relu(x)", "`max(x, 0)`.", [](Numeric x) { return apply(ir::Op::Max, x, 0); }},
      {"leaky_relu(x, slope=0.01)", "`x * slope` below zero. The slope may be a tensor.", leaky_relu},
      {"thresholded_relu(x; threshold=1)", "0 up to the threshold, and `x` above.", thresholded_relu},
      {"sigmoid(x)", "`1 / (1 + exp(-x))`.", [](Numeric x) { return apply(ir::Op::Sigmoid, x); }},
      {"hard_sigmoid(x; slope=0.2, offset=0.5)", "`clamp(slope * x + offset, 0, 1)`.", hard_sigmoid},
      {"hard_swish(x)", "`x * clamp(x / 6 + 0.5, 0, 1)`.", hard_swish},
      {"silu(x; beta=1)", "`x * sigmoid(beta * x)`, also called swish.", silu},
      {"gelu(x; form=erf|tanh)", "The Gaussian error linear unit, exact or in its `tanh` approximation.", gelu},
      {"elu(x; alpha=1)", "`alpha * expm1(x)` below zero.", elu},
      {"selu(x; alpha=1.6732632423543772, gamma=1.0507009873554805)", "`gamma * elu(x, alpha)`.", selu},
      {"celu(x; alpha=1)", "`alpha * expm1(x / alpha)` below zero.", celu},
      {"softplus(x)", "`log(1 + exp(x))`.", softplus},
      {"softsign(x)", "`x / (1 + abs(x))`.", softsign},
      {"mish(x)", "`x * tanh(softplus(x))`.", mish},
      {"shrink(x; threshold=0.5, bias=0)", "0 within the threshold of zero; else `x`, moved `bias` towards zero.",
       shrink},
  };
}

}  // namespace tdsl::ops
