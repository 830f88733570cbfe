// Operators that go element by element.
#include <algorithm>
#include <cmath>

#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

using file::Operator;
using enum Mapper::Integers;

int activation_of(const file::Fused* options) { return options != nullptr ? options->activation() : 0; }

/// Both operands go to one scale, with bits to spare for their fractions.
Term sum(const Node& node, bool subtracts, const file::Fused* options) {
  const auto joined = [&](const Term& a, const Term& b) { return subtracts ? a - b : a + b; };
  if (!node.output().is_quantized()) return node.finished(joined(node[0], node[1]), activation_of(options));
  const int spare = node.output().type == i16 ? 15 : 20;
  const double common = 2.0 * std::max(node.input(0).scale(), node.input(1).scale());
  const auto operand = [&](size_t i) {
    return node.rescaled(node.centred(i) * (1 << spare), {Factor(node.input(i).scale() / common)});
  };
  const Term first = operand(0);
  const Factor factor(common / std::ldexp(double{node.output().scale()}, spare));
  return node.finished(node.rescaled(joined(first, operand(1)), {factor}), activation_of(options));
}

Term product(const Node& node) {
  const int activation = activation_of(node.source.options_as_Mul());
  if (!node.output().is_quantized()) return node.finished(node[0] * node[1], activation);
  const Factor factor(double{node.input(0).scale()} * node.input(1).scale() / node.output().scale());
  const Term first = node.centred(0);
  return node.finished(node.rescaled(first * node.centred(1), {factor}), activation);
}

Term quotient(const Node& node) {
  if (!is_float(node.output().type)) refuse("it must be of floats");
  return node.finished(node[0] / node[1], activation_of(node.source.options_as_Div()));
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
  return node.finished(node.rescaled(node.centred(0), {Factor(node.input(0).scale() / node.output().scale())}), 1);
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
  if (x.type != i8) refuse("'{}' must be i8 or i16", x.name);
  const Factor factor(x.scale() * 0x1p27);
  const auto reach = static_cast<int64_t>(std::min(std::ldexp(15, 27 - factor.shift), 1e3));
  const Term steps = node.cast(i32, node.call("arange", {256})) - (128 + x.zero());
  const Term fractions =
      node.call("fixed_" + name, {node.rescaled(node.call("clamp", {steps, -reach, reach}), {factor})});
  const Term rounded = node.call("rescale", {fractions, INT32_MAX, is_tanh ? -24 : -23});
  const Term near = node.call("clamp", {rounded + (is_tanh ? 0 : INT8_MIN), INT8_MIN, INT8_MAX});
  const Term table =
      node.builder.select(steps <= -reach, INT8_MIN, node.builder.select(steps >= reach, INT8_MAX, near));
  return node.call("take", {node.cast(i8, table), node.cast(i32, x.term) + 128});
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
      {"DIV", quotient},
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
      {"SQUARED_DIFFERENCE", [](const Node& n) { return n.call("square", {n[0] - n[1]}); }},
      {"EQUAL", [](const Node& n) { return n[0] == n[1]; }},
      {"NOT_EQUAL", [](const Node& n) { return n[0] != n[1]; }},
      {"LESS", [](const Node& n) { return n[0] < n[1]; }},
      {"LESS_EQUAL", [](const Node& n) { return n[0] <= n[1]; }},
      {"GREATER", [](const Node& n) { return n[0] > n[1]; }},
      {"GREATER_EQUAL", [](const Node& n) { return n[0] >= n[1]; }},
      {"LOGICAL_AND", [](const Node& n) { return n[0] && n[1]; }},
      {"LOGICAL_OR", [](const Node& n) { return n[0] || n[1]; }},
      {"LOGICAL_NOT", [](const Node& n) { return !n[0]; }},
      {"SELECT_V2", [](const Node& n) { return n.builder.select(n[0], n[1], n[2]); }, Moved},
      plain("MAXIMUM", "maximum", Moved),
      plain("MINIMUM", "minimum", Moved),
      plain("PRELU", "leaky_relu"),
      plain("HARD_SWISH", "hard_swish"),
      plain("ELU", "elu"),
      plain("ABS", "abs"),
      plain("EXP", "exp"),
      plain("LOG", "log"),
      plain("SQRT", "sqrt"),
      plain("RSQRT", "rsqrt"),
      plain("SIN", "sin"),
      plain("COS", "cos"),
      plain("FLOOR", "floor"),
      plain("CEIL", "ceil"),
      plain("ROUND", "round"),
  };
}

}  // namespace tdsl::tflite
