// Element-wise operations, and the broadcasting that they share.
#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/ir/visit.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"
#include "tensor/value/scope.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Op;
using Kind = Value::Kind;
using Values = std::vector<Value>;

/// How an operation is called in a message, and as the label of its result.
struct Wording {
  std::string quoted;
  std::string_view label;
};

Wording wording_of(Op op) {
  constexpr std::pair<Op, std::string_view> kLabels[] = {
      {Op::Neg, "neg"},    {Op::Not, "not"},    {Op::Add, "add"},    {Op::Sub, "sub"},  {Op::Mul, "mul"},
      {Op::Div, "div"},    {Op::Mod, "mod"},    {Op::BitAnd, "and"}, {Op::BitOr, "or"}, {Op::BitXor, "xor"},
      {Op::Shl, "shl"},    {Op::Shr, "shr"},    {Op::And, "and"},    {Op::Or, "or"},    {Op::Eq, "equal"},
      {Op::Ne, "unequal"}, {Op::Lt, "compare"}, {Op::Le, "compare"}};
  if (op == Op::Lt || op == Op::Le) return {"a comparison", "compare"};
  const auto* found = std::ranges::find(kLabels, op, &std::pair<Op, std::string_view>::first);
  if (found == std::end(kLabels)) return {std::string(name_of(op)), name_of(op)};
  return {fmt::format("'{}'", name_of(op)), found->second};
}

[[noreturn]] void refuse_type(Op op, Value value, std::string_view wanted, std::string_view example) {
  Error error(fmt::format("{} needs {}, not {}", wording_of(op).quoted, wanted, name_of(value.dtype())));
  error.help.push_back(fmt::format("convert it first, as in {}(x)", example));
  error.culprit = value.id();
  throw error;
}

bool needs_floats(Op op) { return op == Op::Sqrt || is_transcendental(op); }

void check_type(Op op, Value value) {
  const DType type = value.dtype();
  const bool is_bitwise = op == Op::Not || (op >= Op::BitAnd && op <= Op::BitXor);
  if (needs_floats(op) && !is_float(type)) refuse_type(op, value, "floats", "f32");
  if ((op == Op::And || op == Op::Or) && type != boolean) refuse_type(op, value, "bool", "bool");
  if ((is_bitwise || op == Op::Shl || op == Op::Shr) && is_float(type)) refuse_type(op, value, "integers", "i32");
  const bool takes_bool = is_bitwise || op >= Op::And || op == Op::Min || op == Op::Max;
  if (type == boolean && !takes_bool) refuse_type(op, value, "numbers", "i32");
}

Typing typing_of(const Values& operands) {
  Typing typing = Typing::Typed;
  for (const Value operand : operands) typing = std::max(typing, operand.node()->typing);
  return typing;
}

Value scalar_binary(Op op, const Values& operands) {
  Expr a = to_expr(operands[0]);
  Expr b = to_expr(operands[1]);
  if (a.dtype() == boolean && (op == Op::Min || op == Op::Max)) op = op == Op::Min ? Op::BitAnd : Op::BitOr;
  if (a.dtype() == boolean && (op == Op::Lt || op == Op::Le)) {
    a = ir::cast(u8, a);
    b = ir::cast(u8, b);
  }
  Typing typing = is_comparison(op) ? Typing::Typed : typing_of(operands);
  if (op == Op::Div && typing == Typing::Untyped && is_integer(a.dtype())) typing = Typing::Quotient;
  return wrap(ir::simplify(ir::binary(op, a, b)), typing);
}

/// Whether `arm` needs tensors made under the very axes that `condition` tests. They may then only be computed
/// where it holds, which takes a branch.
bool needs_branch(Expr condition, Expr arm) {
  ir::Exprs axes;
  std::ranges::remove_copy_if(ir::free_variables(condition), std::back_inserter(axes), OpenBody::is_open_step);
  return !axes.empty() && reads_tensor_under(arm, axes);
}

Value scalar_select(Value condition, Value a, Value b) {
  const Expr c = to_expr(condition);
  if (needs_branch(c, to_expr(a)) || needs_branch(c, to_expr(b))) {
    return if_else(condition, [&] { return a; }, [&] { return b; });
  }
  return wrap(ir::simplify(ir::select(c, to_expr(a), to_expr(b))), typing_of({a, b}));
}

Value labelled(std::string_view label, const Values& operands, Value result) {
  const bool is_new = std::ranges::none_of(operands, [&](Value operand) { return operand.id() == result.id(); });
  if (is_new && result.kind() == Kind::Tensor) result.node()->tensor->label = label;
  return result;
}

bool is_one(Value extent) { return ir::constant_value(to_expr(extent)) == 1; }

Value with_requirements(Value value, const ir::Exprs& shape, std::vector<ir::Requirement> requirements) {
  const ValueNode& node = *value.node();
  const ir::Exprs axes = ir::axes_over(shape);
  const Expr element = node.kind == Kind::Scalar ? node.scalar : ir::read(node.tensor, axes);
  return wrap(ir::make_compute("checked", axes, ir::simplify(element), std::move(requirements)), node.typing);
}

}  // namespace

Values broadcast_shapes(std::string_view what, const Values& a, const Values& b) {
  Values shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Value x = wrap(to_extent(a[a.size() - back]), Typing::Untyped);
    const Value y = wrap(to_extent(b[b.size() - back]), Typing::Untyped);
    if (!is_one(x) && !is_one(y) && is_false(ir::simplify(eq(to_expr(x), to_expr(y))))) {
      Error error(fmt::format("{} cannot broadcast {} with {}: {} and {} differ", what, Value(a).describe(),
                              Value(b).describe(), x.describe(), y.describe()));
      error.help.emplace_back("shapes line up at their last axes, where extents must be equal or 1");
      throw error;
    }
    shape[shape.size() - back] = is_one(x) || (!is_one(y) && to_expr(y).is(Op::Constant)) ? y : x;
  }
  return shape;
}

Value conform(Value tensor, const Values& shape, const std::string& message) {
  tensor = numeric(tensor);
  const ir::Exprs own = to_shape(tensor.shape());
  const ir::Exprs wanted = to_shape(shape);
  if (own == wanted) return tensor;
  if (own.size() != wanted.size()) throw Error(message);
  std::vector<ir::Requirement> requirements;
  for (size_t axis = 0; axis < own.size(); ++axis) {
    const Expr agree = ir::simplify(eq(own[axis], wanted[axis]));
    if (is_false(agree)) throw Error(message);
    if (!is_true(agree)) requirements.push_back({agree, message});
  }
  return with_requirements(tensor, wanted, std::move(requirements));
}

Value require(Value value, Value condition, std::string_view message) {
  if (condition.kind() != Kind::Scalar || condition.dtype() != boolean) {
    fail("a requirement is a scalar bool, not {}", condition.describe());
  }
  if (provably(condition)) return value;
  if (condition.as_bool() == false && !OpenBody::is_any_open()) throw Error(std::string(message));
  if (value.kind() == Kind::Tuple) {
    Values members = value.items();
    for (Value& member : members) member = require(member, condition, message);
    return tuple(members);
  }
  value = numeric(value);
  const Expr holds = resolve(to_expr(condition));
  if (value.kind() == Kind::Tensor) {
    return with_requirements(value, value.node()->tensor->shape, {{holds, std::string(message)}});
  }
  const Expr e = to_expr(value);
  // The other arm must differ from `e`, or the select would be simplified away.
  const Expr unused = ir::integer(e.type(), e == ir::integer(e.type(), 0) ? 1 : 0);
  return wrap(ir::simplify(ir::select(ir::require(holds, message), e, unused)), value.node()->typing);
}

Value elementwise(std::string_view what, const Values& operands, FunctionRef<Value(const Values&)> element) {
  Values values;
  Values shape;
  for (const Value operand : operands) {
    values.push_back(numeric(operand));
    shape = broadcast_shapes(what, shape, values.back().shape());
  }
  if (shape.empty()) return element(values);

  const ir::Exprs axes = ir::axes_over(to_shape(shape));
  for (Value& value : values) {
    Values own = value.shape();
    Values indices;
    for (size_t i = 0, axis = shape.size() - own.size(); i < own.size(); ++i, ++axis) {
      indices.push_back(is_one(own[i]) ? Value(0) : wrap(axes[axis], Typing::Untyped));
      if (!is_one(own[i])) own[i] = shape[axis];
    }
    if (std::ranges::equal(own, value.shape(), {}, &Value::id, &Value::id)) {
      value = value.at(indices);
      continue;
    }
    const std::string message =
        fmt::format("{} needs {} to agree with {}", what, value.describe(), Value(shape).describe());
    value = conform(value, own, message).at(indices);
  }
  const Value result = element(values);
  const ir::Tensor tensor = close_over(axes, {to_expr(result)})[0];
  tensor->label = what;
  return wrap(tensor, result.node()->typing);
}

Value apply(Op op, Value a) {
  a = numeric(a);
  if (op >= Op::Floor && op <= Op::Trunc && !is_float(a.dtype())) return a;
  if (needs_floats(op) && a.is_untyped()) a = unify("", {a, 0.0})[0];
  check_type(op, a);
  const Wording wording = wording_of(op);
  const auto element = [&](const Values& x) { return wrap(ir::simplify(ir::unary(op, to_expr(x[0]))), typing_of(x)); };
  return labelled(wording.label, {a}, elementwise(wording.quoted, {a}, element));
}

Value apply(Op op, Value a, Value b) {
  const Wording wording = wording_of(op);
  Values operands = unify(wording.quoted, {a, b});
  if (needs_floats(op) && operands[0].is_untyped()) operands = unify("", {a, b, 0.0});
  operands.resize(2);
  check_type(op, operands[0]);
  const auto element = [&](const Values& x) {
    if ((op == Op::And || op == Op::Or) && needs_branch(to_expr(x[0]), to_expr(x[1]))) {
      return op == Op::And ? scalar_select(x[0], x[1], false) : scalar_select(x[0], true, x[1]);
    }
    return scalar_binary(op, x);
  };
  return labelled(wording.label, operands, elementwise(wording.quoted, operands, element));
}

Value select(Value condition, Value a, Value b) {
  if (condition.dtype() != boolean) {
    Error error(fmt::format("a condition must be bool, not {}", name_of(condition.dtype())));
    error.help.emplace_back("compare it, as in x != 0");
    error.culprit = condition.id();
    throw error;
  }
  const Values arms = unify("'?:'", {a, b});
  const auto element = [](const Values& x) { return scalar_select(x[0], x[1], x[2]); };
  return labelled("select", arms, elementwise("'?:'", {condition, arms[0], arms[1]}, element));
}

Value cast(DType type, Value value) {
  value = numeric(value);
  if (const ir::Tensor tensor = value.node()->tensor; tensor != nullptr && tensor->dtype == type) return wrap(tensor);
  return elementwise("cast", {value},
                     [&](const Values& x) { return wrap(ir::simplify(ir::cast(type, to_expr(x[0])))); });
}

Value operator+(Value a, Value b) { return apply(Op::Add, a, b); }
Value operator-(Value a, Value b) { return apply(Op::Sub, a, b); }
Value operator*(Value a, Value b) { return apply(Op::Mul, a, b); }
Value operator/(Value a, Value b) { return apply(Op::Div, a, b); }
Value operator%(Value a, Value b) { return apply(Op::Mod, a, b); }
Value operator<<(Value a, Value b) { return apply(Op::Shl, a, b); }
Value operator>>(Value a, Value b) { return apply(Op::Shr, a, b); }
Value operator&(Value a, Value b) { return apply(Op::BitAnd, a, b); }
Value operator|(Value a, Value b) { return apply(Op::BitOr, a, b); }
Value operator^(Value a, Value b) { return apply(Op::BitXor, a, b); }
Value operator&&(Value a, Value b) { return apply(Op::And, a, b); }
Value operator||(Value a, Value b) { return apply(Op::Or, a, b); }
Value operator==(Value a, Value b) { return apply(Op::Eq, a, b); }
Value operator!=(Value a, Value b) { return apply(Op::Ne, a, b); }
Value operator<(Value a, Value b) { return apply(Op::Lt, a, b); }
Value operator<=(Value a, Value b) { return apply(Op::Le, a, b); }
Value operator>(Value a, Value b) { return apply(Op::Lt, b, a); }
Value operator>=(Value a, Value b) { return apply(Op::Le, b, a); }
Value operator-(Value a) { return apply(Op::Neg, a); }
Value operator~(Value a) { return apply(Op::Not, a); }

Value operator!(Value a) {
  if (a.dtype() != boolean) refuse_type(Op::Not, a, "bool", "bool");
  return apply(Op::Not, a);
}

}  // namespace tdsl
