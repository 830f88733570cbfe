// Operators that go element by element.
#include <algorithm>
#include <cmath>

#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

using file::Operator;
using enum Mapper::Integers;

int activation_of(const file::Fused* options) { return options != nullptr ? options->activation() : 0; }

/// An input in steps of `scale`, with so many bits to spare for their fractions.
Term in_scale(const Node& node, size_t position, int spare, double scale) {
  return node.rescaled(node.centred(position) * (1 << spare), {Factor(node.input(position).scale() / scale)});
}

/// Both operands go to one scale.
Term sum(const Node& node, bool subtracts, const file::Fused* options) {
  const auto joined = [&](const Term& a, const Term& b) { return subtracts ? a - b : a + b; };
  if (!node.output().is_quantized()) return node.finished(joined(node[0], node[1]), activation_of(options));
  const int spare = node.output().type == i16 ? 15 : 20;
  const double common = 2.0 * std::max(node.input(0).scale(), node.input(1).scale());
  const Term first = in_scale(node, 0, spare, common);
  const Factor factor(common / std::ldexp(double{node.output().scale()}, spare));
  return node.requantized(joined(first, in_scale(node, 1, spare, common)), {factor}, activation_of(options));
}

Term product(const Node& node) {
  const int activation = activation_of(node.source.options_as_Mul());
  if (!node.output().is_quantized()) return node.finished(node[0] * node[1], activation);
  const Factor factor(double{node.input(0).scale()} * node.input(1).scale() / node.output().scale());
  const Term first = node.centred(0);
  return node.requantized(first * node.centred(1), {factor}, activation);
}

Term quotient(const Node& node) {
  const int activation = activation_of(node.source.options_as_Div());
  if (is_float(node.output().type)) return node.finished(node[0] / node[1], activation);
  if (node.output().type != i8) refuse("it must be of floats or i8");
  const Factor factor(node.input(0).scale() / (node.input(1).scale() * node.output().scale()));
  const Term first = node.centred(0);
  return node.finished(node.call("fixed_divide", {first, node.centred(1), factor.multiplier, factor.shift}),
                       activation);
}

Term in_result_scale(const Node& node, double times = 1) {
  return node.rescaled(node.centred(0), {Factor(times * node.input(0).scale() / node.output().scale())});
}

Term quantize(const Node& node) {
  if (node.input(0).is_quantized()) return node.finished(in_result_scale(node));
  // Ties go away from zero.
  const Term steps = node[0] / as_written(node.output().scale());
  const Term whole = node.call("trunc", {steps});
  const Term rounded = whole + node.call("trunc", {(steps - whole) * 2});
  const Term kept = node.builder.select(node.call("isinf", {steps}), steps, rounded);
  return node.finished(node.cast(i32, node.call("clamp", {kept, -0x1p20, 0x1p20})));
}

Term relu(const Node& node) {
  if (!node.input(0).is_quantized()) return node.finished(node[0], 1);
  return node.requantized(node.centred(0), {Factor(node.input(0).scale() / node.output().scale())}, 1);
}

Term sum_of_all(const Node& node) {
  constexpr int kSpare = 20;
  const bool is_quantized = node.output().is_quantized();
  if (is_quantized && node.output().type != i8) refuse("it must be of floats or i8");
  Term total;
  for (size_t i = 0; i < std::max<size_t>(node.inputs.size(), 1); ++i) {
    if (node.input(i).scales != node.input(0).scales || node.input(i).zeros != node.input(0).zeros)
      refuse("its inputs must have one scale and zero point");
    const Term each = is_quantized ? node.centred(i) * (1 << (kSpare - 1)) : node[i];
    total = i == 0 ? each : total + each;
  }
  if (!is_quantized) return total;
  // TFLite Micro takes the zero point off once more than there are inputs.
  total = total - node.input(0).zero() * (1 << (kSpare - 1));
  return node.requantized(total, {Factor(2.0 * node.input(0).scale() / std::ldexp(node.output().scale(), kSpare))});
}

Term squared_difference(const Node& node) {
  if (!node.output().is_quantized()) return node.call("square", {node[0] - node[1]});
  const int spare = node.output().type == i16 ? 0 : 7;
  const double common = 2.0 * std::max(node.input(0).scale(), node.input(1).scale());
  const Term first = in_scale(node, 0, spare, common);
  const Factor factor(common * common / std::ldexp(node.output().scale(), 2 * spare));
  return node.requantized(node.call("square", {first - in_scale(node, 1, spare, common)}), {factor});
}

Term absolute(const Node& node) {
  if (!node.input(0).is_quantized()) return node.call("abs", {node[0]});
  return node.requantized(node.call("abs", {node.centred(0)}),
                          {Factor(double{node.input(0).scale()} / node.output().scale())});
}

Term parametric_relu(const Node& node) {
  if (!node.input(0).is_quantized()) return node.call("leaky_relu", {node[0], node[1]});
  const double scale = node.input(0).scale();
  const Term x = node.centred(0);
  const Term above = node.rescaled(x, {Factor(scale / node.output().scale())});
  const Term below =
      node.rescaled(x * node.centred(1), {Factor(scale * node.input(1).scale() / node.output().scale())});
  return node.finished(node.builder.select(x >= 0, above, below));
}

template <class Compare>
Mapper comparison(std::string_view name, Compare compare) {
  const auto map = [compare](const Node& node) {
    const auto operand = [&](size_t i) { return node.input(0).is_quantized() ? in_scale(node, i, 8, 1) : node[i]; };
    const Term first = operand(0);
    return compare(first, operand(1));
  };
  return {name, map, Computed};
}

Term relu6(const Node& node) { return node.finished(node.input(0).is_quantized() ? node.centred(0) : node[0], 3); }

Term leaky_relu(const Node& node) {
  const float slope = node.options(&Operator::options_as_LeakyRelu).value();
  if (!node.input(0).is_quantized()) return node.call("leaky_relu", {node[0], as_written(slope)});
  const float scale = node.input(0).scale();
  const Term x = node.centred(0);
  const Term above = node.rescaled(x, {Factor(scale / node.output().scale())});
  return node.finished(
      node.builder.select(x >= 0, above, node.rescaled(x, {Factor(scale * slope / node.output().scale())})));
}

/// Of `i16`, between knots that are 512 steps of 1 / 12288 apart.
Term squashed_words(const Node& node, const std::string& name, bool is_tanh) {
  const double scale = node.input(0).scale();
  const double power = std::log2(scale) + 12;
  const bool is_exact =
      std::abs(power - std::round(power)) < 1e-3 && (std::round(power) == 0 || (is_tanh && std::round(power) == 1));
  double multiplier = is_exact ? 3 * std::exp2(std::round(power)) : scale * 12288;
  int shift = 0;
  for (; !is_exact && multiplier <= INT16_MAX / 2.0 && shift <= 30; ++shift) multiplier *= 2;
  if (multiplier > INT16_MAX) refuse("the scale of '{}' is too large", node.input(0).name);
  const Term steps = (node.centred(0) * static_cast<int>(multiplier) + ((1U << shift) >> 1)) >> shift;
  return node.call("fixed_" + name, {steps, "table"});
}

/// Of `i8`, by a table of every result.
Term squashed(const Node& node, const std::string& name) {
  const Tensor& x = node.input(0);
  if (!x.is_quantized()) return node.call(name, {x.term});
  const bool is_tanh = name == "tanh";
  if (x.type == i16) return squashed_words(node, name, is_tanh);
  const Factor factor(x.scale() * 0x1p27);
  const auto reach = static_cast<int64_t>(std::min(std::ldexp(15, 27 - factor.shift), 1e3));
  const Term steps = node.every_step();
  const Term fractions =
      node.call("fixed_" + name, {node.rescaled(node.call("clamp", {steps, -reach, reach}), {factor})});
  const Term rounded = node.call("rescale", {fractions, INT32_MAX, is_tanh ? -24 : -23});
  const Term near = node.call("clamp", {rounded + (is_tanh ? 0 : INT8_MIN), INT8_MIN, INT8_MAX});
  const Term table =
      node.builder.select(steps <= -reach, INT8_MIN, node.builder.select(steps >= reach, INT8_MAX, near));
  return node.looked_up(node.cast(i8, table));
}

Term gelu(const Node& node) {
  const file::Mode* options = node.source.options_as_Gelu();
  return node.call("gelu", {node[0], options != nullptr && options->value() != 0 ? "tanh" : "erf"});
}

Mapper plain(std::string_view name, const char* own, Mapper::Integers integers = Refused) {
  return {name, [own](const Node& node) { return node.call(own, node.operands()); }, integers};
}

}  // namespace

Mappers arithmetic_mappers() {
  return {
      {"ADD", [](const Node& n) { return sum(n, false, n.source.options_as_Add()); }, Computed},
      {"SUB", [](const Node& n) { return sum(n, true, n.source.options_as_Sub()); }, Computed},
      {"MUL", product, Computed},
      {"DIV", quotient, Computed},
      {"QUANTIZE", quantize, Computed},
      {"DEQUANTIZE", [](const Node& n) { return n.real(0); }, Computed},
      {"CAST", [](const Node& n) { return n.cast(n.output().type, n[0]); }},
      {"RELU", relu, Computed},
      {"RELU6", relu6, Moved},
      {"RELU_N1_TO_1", [](const Node& n) { return n.finished(n[0], 2); }},
      {"LEAKY_RELU", leaky_relu, Computed},
      {"LOGISTIC", [](const Node& n) { return squashed(n, "sigmoid"); }, Computed},
      {"TANH", [](const Node& n) { return squashed(n, "tanh"); }, Computed},
      {"GELU", gelu},
      {"NEG", [](const Node& n) { return -n[0]; }},
      {"SQUARE", [](const Node& n) { return n[0] * n[0]; }},
      {"SQUARED_DIFFERENCE", squared_difference, Computed},
      {"ADD_N", sum_of_all, Computed},
      {"ABS", absolute, Computed},
      {"PRELU", parametric_relu, Computed},
      {"FLOOR_DIV",
       [](const Node& n) { return is_float(n.output().type) ? n.call("floor", {n[0] / n[1]}) : n[0] / n[1]; }},
      {"FLOOR_MOD", [](const Node& n) { return n[0] % n[1]; }},
      comparison("EQUAL", std::equal_to()),
      comparison("NOT_EQUAL", std::not_equal_to()),
      comparison("LESS", std::less()),
      comparison("LESS_EQUAL", std::less_equal()),
      comparison("GREATER", std::greater()),
      comparison("GREATER_EQUAL", std::greater_equal()),
      {"LOGICAL_AND", [](const Node& n) { return n[0] && n[1]; }},
      {"LOGICAL_OR", [](const Node& n) { return n[0] || n[1]; }},
      {"LOGICAL_NOT", [](const Node& n) { return !n[0]; }},
      {"SELECT_V2", [](const Node& n) { return n.builder.select(n[0], n[1], n[2]); }, Moved},
      plain("MAXIMUM", "maximum", Moved),
      plain("MINIMUM", "minimum", Moved),
      plain("EXP", "exp"),
      plain("LOG", "log"),
      plain("SQRT", "sqrt"),
      plain("SIN", "sin"),
      plain("COS", "cos"),
      plain("FLOOR", "floor"),
      plain("CEIL", "ceil"),
      plain("ROUND", "round"),
  };
}

}  // namespace tdsl::tflite
