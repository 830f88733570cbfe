#include "frontend/tflite/mapper.h"

#include <algorithm>
#include <cmath>

namespace tdsl::tflite {
namespace {

/// What a fused activation keeps its result between.
std::pair<float, float> bounds_of(int activation) {
  switch (activation) {
    case 0: return {-INFINITY, INFINITY};
    case 1: return {0, INFINITY};
    case 2: return {-1, 1};
    case 3: return {0, 6};
    default: refuse("its fused activation, number {}, is not supported", activation);
  }
}

/// The same as integers of a quantised result.
std::pair<int64_t, int64_t> steps_within(const Tensor& y, int activation) {
  if (size_of(y.type) > 2) refuse("its result must have 8 or 16 bits");
  const double count = std::exp2(8 * size_of(y.type));
  const double least = is_signed(y.type) ? -count / 2 : 0;
  const auto steps = [&](float value) {
    const double place = std::round(value / y.scale()) + static_cast<double>(y.zero());
    return static_cast<int64_t>(std::clamp(place, least, least + count - 1));
  };
  const auto [low, high] = bounds_of(activation);
  return {steps(low), steps(high)};
}

}  // namespace

float Tensor::scale() const {
  if (!is_quantized() || scales.size() != 1 || scales[0] == 0)
    refuse("'{}' must be quantised with one positive scale", name);
  return scales[0];
}

int64_t Tensor::zero() const {
  scale();
  return zeros[0];
}

Factor::Factor(double real) {
  constexpr int64_t kOne = int64_t{1} << 31;
  if (!(real >= 0 && real < 0x1p30)) refuse("its scales give the factor {}, which is out of range", real);
  int exponent = 0;
  int64_t whole = std::llround(std::ldexp(std::frexp(real, &exponent), 31));
  if (whole == kOne) std::tie(whole, exponent) = std::pair(whole / 2, exponent + 1);
  if (exponent < -31) return;
  multiplier = static_cast<int32_t>(whole);
  shift = exponent;
}

Tensor& Node::input(size_t position) const {
  if (!has(position)) refuse("it lacks its input {}", position);
  return *inputs[position];
}

Terms Node::operands() const {
  Terms terms;
  for (size_t i = 0; i < inputs.size(); ++i) terms.push_back((*this)[i]);
  return terms;
}

Ints Node::ints(size_t position) const {
  const std::optional<Ints> known = known_ints(call("flatten", {(*this)[position]}));
  if (!known) refuse("its input '{}' must be a constant", input(position).name);
  return *known;
}

Term Node::real(size_t position) const {
  const Tensor& x = input(position);
  if (!x.is_quantized()) return x.type == f16 ? cast(f32, x.term) : x.term;
  if (x.scales.size() == 1)
    return call("dequantize", {x.term, cast(f32, as_written(x.scale())), cast(x.type, x.zero())});
  const Term zeros = cast(x.type, vector_of(builder, x.name + "_zeros", i64, x.zeros));
  return call("dequantize", {x.term, vector_of(builder, x.name + "_scales", f32, x.scales), zeros, x.axis});
}

Term Node::centred(size_t position) const { return cast(i32, (*this)[position]) - input(position).zero(); }

Term Node::rescaled(const Term& x, const std::vector<Factor>& factors, const Options& options) const {
  if (factors.size() == 1) return call("rescale", {x, factors[0].multiplier, factors[0].shift}, options);
  std::vector<int32_t> multipliers;
  std::vector<int8_t> shifts;
  for (const Factor& factor : factors) {
    multipliers.push_back(factor.multiplier);
    shifts.push_back(static_cast<int8_t>(factor.shift));
  }
  const Term each = vector_of(builder, output().name + "_multipliers", i32, multipliers);
  return call("rescale", {x, each, vector_of(builder, output().name + "_shifts", i8, shifts)}, options);
}

Term Node::requantized(const Term& x, const std::vector<Factor>& factors, int activation) const {
  const auto [low, high] = steps_within(output(), activation);
  return cast(output().type, rescaled(x, factors, {{"zero", output().zero()}, {"low", low}, {"high", high}}));
}

Term Node::every_step() const {
  if (input(0).type != i8) refuse("'{}' must be i8, not {}", input(0).name, name_of(input(0).type));
  return cast(i32, call("arange", {256})) - (128 + input(0).zero());
}

Term Node::looked_up(const Term& table) const { return call("take", {table, cast(i32, (*this)[0]) + 128}); }

Term Node::finished(const Term& x, int activation) const {
  const auto [low, high] = bounds_of(activation);
  const Tensor& y = output();
  if (!y.is_quantized()) {
    const auto bound = [](float value) { return std::isfinite(value) ? Term(static_cast<int>(value)) : Term(); };
    return activation == 0 ? x : call("clamp", {x, bound(low), bound(high)});
  }
  const auto [least, most] = steps_within(y, activation);
  return cast(y.type, call("clamp", {x + y.zero(), least, most}));
}

}  // namespace tdsl::tflite
