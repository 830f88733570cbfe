// Arithmetic, comparisons, casts and activations.
#include <cmath>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

using Combine = Term (*)(Node&, const Term&, const Term&);

auto function(const char* name) {
  return [name](Node& node) { return node.call(name, {node[0]}); };
}

/// An operator with one float attribute, which it takes under another name.
auto function(const char* name, const char* attribute, const char* option) {
  return [=](Node& node) { return node.call(name, {node[0]}, {{option, node.term<double>(attribute)}}); };
}

Term stretched(Node& node, const Term& x, const Term& other) {
  return node.scope().broadcasting().stretched(node.builder(), x, other);
}

/// An operand, as a bare number where it is one and the `other` operand gives it its type.
Term operand(Node& node, size_t input, size_t other) {
  const Term typed = node[input];
  const bool is_bare = typed.rank() == 0 && !node.is_literal(other) && typed.dtype() == node[other].dtype();
  return is_bare && typed.value().is_constant() ? node.plain(input) : typed;
}

Term broadcast(Node& node, Combine combine, const Term& a, const Term& b) {
  const Term first = stretched(node, a, b);
  return combine(node, first, stretched(node, b, first));
}

/// Shape arithmetic: notes what each element of the result is in terms of dimensions.
void learn_elements(Node& node, Combine combine) {
  if (!node.is_literal(0) || !node.is_literal(1) || !is_integer(node[0].dtype())) return;
  const auto items = [&](size_t input) {
    return node[input].rank() == 0 ? Terms(1, node.plain(input)) : node.plain(input).items();
  };
  const Terms a = items(0);
  const Terms b = items(1);
  for (size_t i = 0; !a.empty() && !b.empty() && i < std::max(a.size(), b.size()); ++i) {
    const Term formula = combine(node, a[i % a.size()], b[i % b.size()]);
    if (is_integer(formula.dtype())) node.scope().learn(formula);
  }
}

auto binary(Combine combine) {
  return [combine](Node& node) {
    learn_elements(node, combine);
    return broadcast(node, combine, operand(node, 0, 1), operand(node, 1, 0));
  };
}

auto variadic(Combine combine) {
  return [combine](Node& node) {
    Term result = node.input_count() < 2 ? node[0] : binary(combine)(node);
    for (const Term& next : node.inputs(2)) result = broadcast(node, combine, result, next);
    return result;
  };
}

Term add(Node&, const Term& a, const Term& b) { return a + b; }

Term divide(Node& node, const Term& a, const Term& b) {
  const auto is_natural = [](const Term& x) {
    return is_unsigned(x.dtype()) || (x.rank() == 0 && provably(x.value() >= 0));
  };
  return is_float(a.dtype()) || (is_natural(a) && is_natural(b)) ? a / b : node.call("trunc_divide", {a, b});
}

Term remainder(Node& node, const Term& a, const Term& b) {
  return node.flag("fmod") ? node.call("fmod", {a, b}) : a % b;
}

Term shift(Node& node, const Term& a, const Term& b) {
  node.get<std::string>("direction");
  return node.choice("direction", {{"LEFT", "<<"}, {"RIGHT", ">>"}}) == "<<" ? a << b : a >> b;
}

Term power(Node& node) {
  const Combine raise = [](Node& n, const Term& a, const Term& b) { return n.call("pow", {a, b}); };
  const Term x = node[0];
  const Term y = node[1];
  if (is_integer(x.dtype()) && is_float(y.dtype())) {
    return node.cast(x.dtype(), broadcast(node, raise, node.cast(f64, x), node.cast(f64, y)));
  }
  if (x.dtype() == y.dtype()) return broadcast(node, raise, x, operand(node, 1, 0));
  const Term wide = widened(node.builder(), x);
  return node.cast(x.dtype(), broadcast(node, raise, wide, node.cast(wide.dtype(), y)));
}

Term where(Node& node) {
  Terms operands = {node[0], operand(node, 1, 2), operand(node, 2, 1)};
  for (Term& x : operands) {
    for (const Term& other : operands) x = stretched(node, x, other);
  }
  return node.builder().select(operands[0], operands[1], operands[2]);
}

Term clip(Node& node) {
  if (node.version() < 11) return node.call("clamp", {node[0], node.term<double>("min"), node.term<double>("max")});
  const auto bound = [&](size_t input) { return node.has(input) ? sole(node.plain(input)) : Term(); };
  return node.call("clamp", {node[0], bound(1), bound(2)});
}

Term is_infinite(Node& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  if (negative && positive) return node.call("isinf", {node[0]});
  if (negative || positive) return node[0] == (negative ? -HUGE_VAL : HUGE_VAL);
  return node.call("full", {node[0].shape(), false});
}

Term gelu(Node& node) {
  return node.call("gelu", {node[0]}, {{"form", node.choice("approximate", {{"none", "erf"}, {"tanh", "tanh"}})}});
}

Term prelu(Node& node) {
  if (node.version() < 7) refuse("it is only supported from opset 7");
  return node.call("leaky_relu", {node[0], stretched(node, node[1], node[0])});
}

Terms dropout(Node& node) {
  if (node.version() < 7 && !node.flag("is_test")) refuse("training is not supported");
  node.ignore({"ratio", "seed"});
  Term x = node[0];
  const Term ratio = node.has(1) ? sole(node[1]) : Term(0.5);
  if (node.has(2)) x = node.builder().require(x, !sole(node[2]) || ratio == 0, "dropout in training is not supported");
  return {x, node.call("full", {x.shape(), node.version() < 10 ? node.cast(x.dtype(), 1) : Term(true)})};
}

}  // namespace

Mappers elementwise_mappers() {
  return {
      {"Abs", function("abs")},
      {"Acos", function("acos")},
      {"Acosh", function("acosh")},
      {"Asin", function("asin")},
      {"Asinh", function("asinh")},
      {"Atan", function("atan")},
      {"Atanh", function("atanh")},
      {"Ceil", function("ceil")},
      {"Cos", function("cos")},
      {"Cosh", function("cosh")},
      {"Erf", function("erf")},
      {"Exp", function("exp")},
      {"Expm1", function("expm1")},
      {"Floor", function("floor")},
      {"IsNaN", function("isnan")},
      {"Log", function("log")},
      {"Log1p", function("log1p")},
      {"Reciprocal", function("reciprocal")},
      {"Round", function("round")},
      {"Sign", function("sign")},
      {"Sin", function("sin")},
      {"Sinh", function("sinh")},
      {"Sqrt", function("sqrt")},
      {"Tan", function("tan")},
      {"Tanh", function("tanh")},
      {"IsInf", is_infinite},
      {"Neg", [](Node& node) { return -node[0]; }},
      {"Not", [](Node& node) { return !node[0]; }},
      {"BitwiseNot", [](Node& node) { return ~node[0]; }},
      moving({"Identity", [](Node& node) { return node.optional(0); }}),
      {"Dropout", dropout},

      {"Add", binary(add)},
      {"Sub", binary([](Node&, const Term& a, const Term& b) { return a - b; })},
      {"Mul", binary([](Node&, const Term& a, const Term& b) { return a * b; })},
      {"Div", binary(divide)},
      {"Mod", binary(remainder)},
      {"Pow", power},
      {"And", binary([](Node&, const Term& a, const Term& b) { return a && b; })},
      {"Or", binary([](Node&, const Term& a, const Term& b) { return a || b; })},
      {"Xor", binary([](Node&, const Term& a, const Term& b) { return a != b; })},
      {"BitwiseAnd", binary([](Node&, const Term& a, const Term& b) { return a & b; })},
      {"BitwiseOr", binary([](Node&, const Term& a, const Term& b) { return a | b; })},
      {"BitwiseXor", binary([](Node&, const Term& a, const Term& b) { return a ^ b; })},
      {"BitShift", binary(shift)},
      {"Equal", binary([](Node&, const Term& a, const Term& b) { return a == b; })},
      {"Less", binary([](Node&, const Term& a, const Term& b) { return a < b; })},
      {"LessOrEqual", binary([](Node&, const Term& a, const Term& b) { return a <= b; })},
      {"Greater", binary([](Node&, const Term& a, const Term& b) { return a > b; })},
      {"GreaterOrEqual", binary([](Node&, const Term& a, const Term& b) { return a >= b; })},
      {"Max", variadic([](Node& node, const Term& a, const Term& b) { return node.call("max", {a, b}); })},
      {"Min", variadic([](Node& node, const Term& a, const Term& b) { return node.call("min", {a, b}); })},
      in_f32({"Sum", variadic(add)}),
      in_f32({"Mean", [](Node& node) { return variadic(add)(node) / node.input_count(); }}),
      {"Where", where},
      {"Clip", clip},

      {"Relu", function("relu")},
      {"Sigmoid", function("sigmoid")},
      {"HardSwish", function("hard_swish")},
      {"Mish", function("mish")},
      {"Softplus", function("softplus")},
      {"Softsign", function("softsign")},
      {"Celu", function("celu", "alpha", "alpha")},
      {"Elu", function("elu", "alpha", "alpha")},
      {"LeakyRelu", function("leaky_relu", "alpha", "slope")},
      {"Swish", function("silu", "alpha", "beta")},
      {"ThresholdedRelu", function("thresholded_relu", "alpha", "threshold")},
      {"PRelu", prelu},
      {"Gelu", gelu},
      in_f32({"GeGLU", [](Node& node) { return gelu(node) * node[1]; }}),
      in_f32({"SwiGLU", [](Node& node) { return function("silu", "alpha", "beta")(node) * node[1]; }}),
      {"HardSigmoid",
       [](Node& node) {
         return node.call("hard_sigmoid", {node[0], node.term<double>("alpha"), node.term<double>("beta")});
       }},
      {"Selu",
       [](Node& node) { return node.call("selu", {node[0], node.term<double>("alpha"), node.term<double>("gamma")}); }},
      {"Shrink",
       [](Node& node) {
         return node.call("shrink", {node[0], node.term<double>("lambd"), node.term<double>("bias")});
       }},

      {"com.microsoft.Gelu", function("gelu")},
      in_f32({"com.microsoft.BiasGelu", [](Node& node) { return node.call("gelu", {node[0] + node[1]}); }}),
      in_f32({"com.microsoft.FastGelu",
              [](Node& node) { return node.call("gelu", {node.has(1) ? node[0] + node[1] : node[0], "tanh"}); }}),
      {"com.microsoft.QuickGelu", [](Node& node) { return node.call("silu", {node[0], node.real("alpha", 1.702)}); }},
  };
}

}  // namespace tdsl::onnx
