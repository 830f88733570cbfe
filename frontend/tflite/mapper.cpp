#include "frontend/tflite/mapper.h"

#include <algorithm>
#include <cmath>

namespace tdsl::tflite {
namespace {

template <class T>
Term vector_of(Builder& builder, const std::string& name, DType type, const std::vector<T>& values) {
  const Array array(type, {std::ssize(values)});
  std::ranges::copy(values, array.data<T>());
  return builder.constant(name, array);
}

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

Term Node::rescaled(const Term& x, const std::vector<Factor>& factors) const {
  if (factors.size() == 1) return call("rescale", {x, factors[0].multiplier, factors[0].shift});
  std::vector<int32_t> multipliers;
  std::vector<int8_t> shifts;
  for (const Factor& factor : factors) {
    multipliers.push_back(factor.multiplier);
    shifts.push_back(static_cast<int8_t>(factor.shift));
  }
  const Term each = vector_of(builder, output().name + "_multipliers", i32, multipliers);
  return call("rescale", {x, each, vector_of(builder, output().name + "_shifts", i8, shifts)});
}

Term Node::finished(const Term& x, int activation) const {
  const auto [low, high] = bounds_of(activation);
  const Tensor& y = output();
  if (!y.is_quantized()) {
    const auto bound = [](float value) { return std::isfinite(value) ? Term(static_cast<int>(value)) : Term(); };
    return activation == 0 ? x : call("clamp", {x, bound(low), bound(high)});
  }
  if (size_of(y.type) > 2) refuse("its result must have 8 or 16 bits");
  const double count = std::exp2(8 * size_of(y.type));
  const double least = is_signed(y.type) ? -count / 2 : 0;
  const auto steps = [&](float value) {
    const double place = std::round(value / y.scale()) + static_cast<double>(y.zero());
    return static_cast<int64_t>(std::clamp(place, least, least + count - 1));
  };
  return cast(y.type, call("clamp", {x + y.zero(), steps(low), steps(high)}));
}

}  // namespace tdsl::tflite
