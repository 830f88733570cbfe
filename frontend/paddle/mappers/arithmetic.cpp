// Arithmetic, comparisons and casts.
#include <algorithm>
#include <cmath>

#include "frontend/paddle/scope.h"

namespace tdsl::paddle {
namespace {

using Combine = std::function<Term(Node&, const Term&, const Term&)>;

/// The operand of lower rank, with ones after it so that its first axis meets `axis` of the other.
Term aligned(Node& node, const Term& x, int rank) {
  if (node.integer("axis", -1) == -1 || x.rank() >= rank || x.rank() == 0) return x;
  const int axis = position_of(node.integer("axis", -1), rank);
  Terms shape = x.shape();
  // Old kernels first dropped trailing ones.
  while (axis + std::ssize(shape) > rank && !shape.empty() && shape.back().value().as_int() == 1) shape.pop_back();
  if (axis + std::ssize(shape) > rank) {
    throw Error(fmt::format("{} does not fit among {} axes from axis {} on", x.value().describe(), rank, axis));
  }
  shape.resize(rank - axis, 1);
  return std::ssize(shape) == x.rank() ? x : node.call("reshape", {x, shape});
}

/// The elements of an integer input, if they are known as numbers or formulas in dimensions.
Terms formulas_of(Node& node, const char* slot) {
  const Folded& value = node.step().scope[node.op().inputs.at(slot).front()];
  return value.literal.is_none() || !is_integer(value.term.dtype()) ? Terms() : node.numbers(slot);
}

/// Shape arithmetic: notes what each element of the result is in terms of dimensions.
void learn_elements(Node& node, const Terms& a, const Terms& b, const Combine& combine) {
  for (size_t i = 0; !a.empty() && !b.empty() && i < std::max(a.size(), b.size()); ++i) {
    const Term formula = combine(node, a[i % a.size()], b[i % b.size()]);
    if (is_integer(formula.dtype())) node.step().scope.learn(formula);
  }
}

auto binary(const Combine& combine) {
  return [combine](Node& node) {
    const Term x = node["X"];
    const Term y = node["Y"];
    const Terms formulas = formulas_of(node, "X");
    learn_elements(node, formulas, formulas_of(node, "Y"), combine);
    const Term first = aligned(node, x, y.rank());
    return combine(node, first, aligned(node, y, x.rank()));
  };
}

auto binary(const char* name) {
  return binary([name](Node& node, const Term& a, const Term& b) { return node.call(name, {a, b}); });
}

template <class Operator>
auto infix() {
  return binary([](Node&, const Term& a, const Term& b) { return Operator()(a, b); });
}

Term truth(Node& node, const Term& x) { return node.cast(boolean, x); }

template <class Operator>
auto logical() {
  return binary([](Node& node, const Term& a, const Term& b) {
    const Term first = truth(node, a);
    return Operator()(first, truth(node, b));
  });
}

Term divide(Node& node, const Term& a, const Term& b) {
  const auto is_natural = [](const Term& x) { return x.rank() == 0 && provably(x.value() >= 0); };
  return is_float(a.dtype()) || (is_natural(a) && is_natural(b)) ? a / b : node.call("trunc_divide", {a, b});
}

Term floor_divide(Node& node, const Term& a, const Term& b) {
  if (node.flag(kTruncates)) return is_float(a.dtype()) ? node.call("trunc_divide", {a, b}) : divide(node, a, b);
  return is_float(a.dtype()) ? node.call("floor_divide", {a, b}) : a / b;
}

/// On integers the factor and the bias are made integers first.
Term scale(Node& node) {
  const Term x = node["X"];
  const auto setting = [&](std::string_view names, double otherwise) {
    const Term number = node.number(names, otherwise);
    const bool is_whole = !is_float(x.dtype()) && number.value().is_constant();
    return is_whole ? reduced(node.cast(i64, number)) : number_in(node, x.dtype(), number);
  };
  const Term factor = setting("ScaleTensor|scale", 1);
  const Term bias = setting("bias", 0);
  const auto is = [](const Term& number, int value) { return provably(number.value() == value); };
  const auto times = [&](const Term& y) { return is(factor, 1) ? y : y * factor; };
  const auto plus = [&](const Term& y) { return is(bias, 0) ? y : y + bias; };
  const auto apply = [&](const Term& y) {
    return node.flag("bias_after_scale", true) ? plus(times(y)) : times(plus(y));
  };
  for (const Term& formula : formulas_of(node, "X")) node.step().scope.learn(apply(formula));
  return apply(x);
}

Term power(Node& node) {
  const Term x = node["X"];
  const Term exponent = number_in(node, x.dtype(), node.number("FactorTensor|factor|y", 1.0));
  return provably(exponent.value() == 2) ? x * x : node.call("pow", {x, exponent});
}

Term add_all(Node& node) {
  Term total;
  for (const Term& x : node.inputs("X")) total = total.is_none() ? x : total + x;
  if (total.is_none()) refuse("its input 'X' is missing");
  return total;
}

}  // namespace

Mappers arithmetic_mappers() {
  return {
      {"elementwise_add pd_op.add(X, Y)", infix<std::plus<>>()},
      {"elementwise_sub pd_op.subtract(X, Y)", infix<std::minus<>>()},
      {"elementwise_mul pd_op.multiply(X, Y)", infix<std::multiplies<>>()},
      {"elementwise_mod pd_op.remainder(X, Y)", infix<std::modulus<>>()},
      {"elementwise_div pd_op.divide(X, Y)", binary(divide)},
      {"elementwise_floordiv pd_op.floor_divide(X, Y)", binary(floor_divide)},
      {"elementwise_max pd_op.maximum(X, Y)", binary("max")},
      {"elementwise_min pd_op.minimum(X, Y)", binary("min")},
      {"elementwise_fmax pd_op.fmax(X, Y)", binary("fmax")},
      {"elementwise_fmin pd_op.fmin(X, Y)", binary("fmin")},
      {"elementwise_pow(X, Y)", binary("pow")},
      {"equal(X, Y)", infix<std::equal_to<>>()},
      {"not_equal(X, Y)", infix<std::not_equal_to<>>()},
      {"less_than(X, Y)", infix<std::less<>>()},
      {"less_equal(X, Y)", infix<std::less_equal<>>()},
      {"greater_than(X, Y)", infix<std::greater<>>()},
      {"greater_equal(X, Y)", infix<std::greater_equal<>>()},
      {"logical_and(X, Y)", logical<std::logical_and<>>()},
      {"logical_or(X, Y)", logical<std::logical_or<>>()},
      {"logical_xor(X, Y)", logical<std::not_equal_to<>>()},
      {"logical_not(X)", [](Node& node) { return !truth(node, node["X"]); }},
      {"bitwise_and(X, Y)", infix<std::bit_and<>>()},
      {"bitwise_or(X, Y)", infix<std::bit_or<>>()},
      {"bitwise_xor(X, Y)", infix<std::bit_xor<>>()},
      {"bitwise_not(X)", [](Node& node) { return node["X"].dtype() == boolean ? !node["X"] : ~node["X"]; }},
      {"atan2(X1, X2)", [](Node& node) { return node.call("atan2", {node["X1"], node["X2"]}); }},
      {"where(Condition, X, Y)",
       [](Node& node) { return node.call("where", {node["Condition"], node["X"], node["Y"]}); }},
      {"cast(X)", [](Node& node) { return node.cast(node.dtype("out_dtype|dtype", f32), node["X"]); }},
      {"increment(X)",
       [](Node& node) { return node["X"] + number_in(node, node["X"].dtype(), node.number("step|value", 1)); }},
      {"pow(X, FactorTensor)", power},
      in_f32({"scale(X, ScaleTensor)", scale}),
      in_f32({"sum pd_op.add_n(X)", add_all}),
  };
}

}  // namespace tdsl::paddle
