// Softmax, roots and the activations that integers have only by tables and series.
#include <cmath>

#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

using file::Operator;
using enum Mapper::Integers;

Term words(const Node& node, const Term& x) { return node.call("clamp", {x, INT16_MIN, INT16_MAX}); }

/// `x / 2^count`, with ties away from zero.
Term halved(const Node& node, const Term& x, int count) { return node.call("rescale", {x, INT32_MAX, -count}); }

/// A function of `i16`, which spans `first` to `last`, as a fraction of 2^15. It is a line between each two of 513
/// knots, and each is moved by half of what that line would miss.
Term interpolated(const Node& node, const Term& x, float first, float last, float (*function)(float)) {
  constexpr int kLines = 512;
  const float step = (last - first) / kLines;
  const auto at = [&](int knot, float more = 0) {
    return function(first + static_cast<float>(knot) * step + more) * 0x1p15F;
  };
  std::vector<int16_t> knots;
  for (int i = 0; i <= kLines; ++i) {
    const float missed =
        i == kLines ? 0 : std::round((at(i + 1) + std::round(at(i))) / 2) - std::round(at(i, step / 2));
    knots.push_back(static_cast<int16_t>(std::min<float>(std::round(at(i)) - std::round(missed / 2), INT16_MAX)));
  }
  const Term table = vector_of(node.builder, node.output().name + "_knots", i16, knots);
  const Term place = (words(node, x) >> 7) + kLines / 2;
  const Term low = node.cast(i32, node.call("take", {table, place}));
  const Term slope = node.cast(i32, node.call("take", {table, place + 1})) - low;
  return low + ((slope * (words(node, x) & 127) + 64) >> 7);
}

/// How many of the powers `2^first`, `2^(first + step)` and so on, up to 2^30, are at most `x`.
Term powers_reached(const Node& node, const Term& x, int first, int step) {
  Term count = node.cast(i32, x >= (1 << first));
  for (int bit = first + step; bit < 31; bit += step) count = count + node.cast(i32, x >= (1 << bit));
  return count;
}

Term softmax_of_words(const Node& node, float beta) {
  const Options rows = {{"axis", -1}, {"keepdims", true}};
  const Term x = node.cast(i32, node[0]);
  const Factor factor(double{node.input(0).scale()} * beta / (10.0 / UINT16_MAX));
  const Term gaps = node.rescaled(x - node.call("max", {x}, rows), {factor}) + INT16_MAX;
  const Term powers = interpolated(node, gaps, -10, 0, [](float v) { return std::exp(v); });
  const Term sum = node.call("sum", {powers}, rows);
  const Term top = powers_reached(node, sum, 1, 1);
  const Term fraction = (((sum << (30 - top)) - (3 << 29) + (1 << 13)) >> 14);
  const Term share = interpolated(node, fraction, 0, 1, [](float v) { return 1 / (1 + v); });
  return node.cast(i16, node.call("clamp", {(powers * share + (1 << (top - 1))) >> top, 0, INT16_MAX}));
}

/// What makes a difference of inputs a number with five whole bits.
Factor gap_factor(const Node& node, float beta) {
  Factor factor(std::min(double{beta} * node.input(0).scale() * 0x1p26, 0x1p31 - 1) / 4);
  factor.shift += 2;
  return factor;
}

Term softmax(const Node& node) {
  const float beta = node.options(&Operator::options_as_Softmax).value();
  if (!node.input(0).is_quantized()) return node.call("softmax", {beta == 1 ? node[0] : node[0] * as_written(beta)});
  if (node.input(0).type == i16) return softmax_of_words(node, beta);
  const Factor factor = gap_factor(node, beta);
  return node.call("fixed_softmax", {node[0], factor.multiplier, factor.shift, node.output().type});
}

Term log_softmax(const Node& node) {
  if (!node.input(0).is_quantized()) return node.call("log_softmax", {node[0]});
  if (node.output().type != i8 || node.output().scale() != 0x1p-4F || node.output().zero() != INT8_MAX)
    refuse("its result must be i8, with the scale 1/16 and the zero point 127");
  const Factor factor = gap_factor(node, 1);
  return node.call("fixed_log_softmax", {node[0], factor.multiplier, factor.shift});
}

/// `x * 2^shift / sqrt(n)`, by five steps of Newton's method on numbers with three whole bits.
Term over_root(const Node& node, const Term& x, const Term& n, int shift) {
  const auto times = [&](const Term& a, const Term& b) { return node.call("rescale", {a, b, 0}); };
  const auto raised = [&](const Term& a, int bits) {
    return node.cast(i32, node.call("clamp", {node.cast(i64, a) << bits, INT32_MIN, INT32_MAX}));
  };
  // By so many pairs of bits it comes to lie from 2^27 up to 2^29.
  const Term pairs = 14 - powers_reached(node, n, 1, 2);
  const Term normal = node.builder.select(pairs < 0, n >> 2, n << (2 * pairs));
  const Term half = halved(node, normal >> 1, 1);
  Term root = half * 0 + (1 << 28);
  for (int step = 0; step < 5; ++step) {
    const Term cube = raised(times(times(root, root), root), 6);
    const Term first = times(root, 3 << 27);
    root = raised(first - times(half, cube), 3);
  }
  root = times(root, static_cast<int32_t>(std::lround(std::sqrt(0.5) * 0x1p31)));
  const Term multiplier = node.builder.select(n <= 1, INT32_MAX, root << node.call("max", {pairs - 11, 0}));
  return node.call("rescale", {x, multiplier, node.call("min", {pairs - 11, 0}) + shift});
}

/// A number below the zero point, which has no root, counts as 0.
Term reciprocal_root(const Node& node) {
  if (!node.input(0).is_quantized()) return node.call("rsqrt", {node[0]});
  constexpr int kSpare = 20;
  const Term n = node.call("max", {node.every_step(), 0});
  Factor factor(1 / (std::sqrt(double{node.input(0).scale()}) * node.output().scale()));
  factor.shift -= kSpare;
  const Term table = node.requantized(over_root(node, n * 0 + 1, n, kSpare), {factor});
  return node.looked_up(node.builder.select(n == 0, INT8_MAX, table));
}

Term normalized(const Node& node) {
  const bool is_quantized = node.input(0).is_quantized();
  const Term x = is_quantized ? node.centred(0) : node[0];
  const Term squares = node.call("sum", {x * x}, {{"axis", -1}, {"keepdims", true}});
  if (!is_quantized) return x / node.call("max", {node.call("sqrt", {squares}), 1e-6});
  if (node.output().type != i8) refuse("it must be of floats or i8");
  return node.cast(i8, node.call("clamp", {over_root(node, x, squares, 7), INT8_MIN, INT8_MAX}));
}

Term elu(const Node& node) {
  if (!node.input(0).is_quantized()) return node.call("elu", {node[0]});
  if (node.input(0).type != i8) refuse("it must be of floats or i8");
  std::vector<int32_t> steps;
  for (int64_t value = INT8_MIN; value <= INT8_MAX; ++value) {
    const float x = node.input(0).scale() * static_cast<float>(value - node.input(0).zero());
    const float y = (x < 0 ? std::exp(x) - 1 : x) * (1 / node.output().scale());
    steps.push_back(static_cast<int32_t>(std::fmax(std::fmin(std::round(y), 1e6F), -1e6F)));
  }
  return node.looked_up(node.finished(vector_of(node.builder, node.output().name + "_table", i32, steps)));
}

/// Of `i8`, in fractions of 2^15: the input times a ramp from -3 to 3.
Term hard_swish(const Node& node) {
  if (!node.input(0).is_quantized()) return node.call("hard_swish", {node[0]});
  const auto times = [&](const Term& x, const Factor& factor) {
    return (x * std::min<int64_t>((int64_t{factor.multiplier} + (1 << 15)) >> 16, INT16_MAX) + (1 << 14)) >> 15;
  };
  const float fine = node.input(0).scale() / 128;
  const Factor to_result(fine / node.output().scale());
  const Factor to_ramp(fine / (3.0F / 32768));
  if (to_result.shift > 0 || to_ramp.shift > 16) refuse("its scales are out of range");
  const Term x = node.every_step() * 128;
  const Term ramp = to_ramp.shift > 0 ? words(node, times(words(node, x << (to_ramp.shift - 1)), to_ramp) * 2)
                                      : halved(node, times(x, to_ramp), -to_ramp.shift);
  const Term product = ((ramp + (1 << 15)) >> 1) * times(x, to_result);
  const Term truncated = node.call("sign", {product}) * (node.call("abs", {product}) >> 15);
  return node.looked_up(node.finished(halved(node, truncated, -to_result.shift)));
}

}  // namespace

Mappers nonlinear_mappers() {
  return {
      {"SOFTMAX", softmax, Computed},
      {"LOG_SOFTMAX", log_softmax, Computed},
      {"RSQRT", reciprocal_root, Computed},
      {"L2_NORMALIZATION", normalized, Computed},
      {"ELU", elu, Computed},
      {"HARD_SWISH", hard_swish, Computed},
  };
}

}  // namespace tdsl::tflite
