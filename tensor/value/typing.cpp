// How values take types, and how they become IR.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_set>

#include "tensor/arith/fold.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/half.h"
#include "tensor/ir/visit.h"
#include "tensor/reference/effort.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"
#include "tensor/value/scope.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Op;
using Kind = Value::Kind;

constexpr double kTwoToThe63 = 9223372036854775808.0;

/// The type of the IR under a numeric value.
DType held_type(Value value) {
  return value.kind() == Kind::Scalar ? value.node()->scalar.dtype() : value.node()->tensor->dtype;
}

[[noreturn]] void refuse(Value culprit, std::string message, std::string help) {
  Error error(std::move(message));
  error.help.push_back(std::move(help));
  error.culprit = culprit.id();
  throw error;
}

void check_literal_fits(Value value, Expr literal, DType type) {
  const std::string text = wrap(literal, Typing::Untyped).describe();
  const std::string help = fmt::format("to convert it anyway, write {}({})", name_of(type), text);
  if (is_float(literal.dtype())) {
    const double number = literal.float_value();
    if (number != std::floor(number))
      refuse(value, fmt::format("{} is not a whole number, so it cannot be {}", text, name_of(type)), help);
    if (std::fabs(number) >= kTwoToThe63)
      refuse(value, fmt::format("{} does not fit in {}", text, name_of(type)), help);
  }
  const int64_t whole = ir::simplify(ir::cast(i64, literal)).int_value();
  if (ir::integer(type, whole).int_value() != whole || (whole < 0 && !is_signed(type))) {
    refuse(value, fmt::format("{} does not fit in {}", text, name_of(type)), help);
  }
}

/// Only a fraction, the least or the greatest can fail to fit.
void check_elements_fit(Value value, const Array& array, DType type) {
  if (array.size() == 0) return;
  std::pair<double, int64_t> least(array.as_double(0), 0);
  std::pair<double, int64_t> greatest = least;
  for (int64_t i = 0; i < array.size(); ++i) {
    const double number = array.as_double(i);
    if (number != std::floor(number)) check_literal_fits(value, ir::constant_at(array, i), type);
    if (number < least.first) least = {number, i};
    if (number > greatest.first) greatest = {number, i};
  }
  for (const int64_t i : {least.second, greatest.second}) check_literal_fits(value, ir::constant_at(array, i), type);
}

/// Checks each literal that an untyped scalar may be.
void check_fits(Value value, Expr root, DType type) {
  std::unordered_set<Expr> seen;
  for (ir::Exprs pending{root}; !pending.empty();) {
    const Expr e = pending.back();
    pending.pop_back();
    if (e.is(Op::Constant)) {
      check_literal_fits(value, e, type);
    } else if (e.is(Op::Select)) {
      if (seen.insert(e).second) pending.insert(pending.end(), {e[2], e[1]});
    } else if (is_float(e.dtype()) || type == boolean) {
      refuse(value,
             fmt::format("an untyped {} cannot become {}", is_float(e.dtype()) ? "fraction" : "number", name_of(type)),
             fmt::format("convert it with {}(...)", name_of(type)));
    }
  }
}

/// An untyped value in `type`, which is one that it may take.
Value convert(Value value, DType type, Typing typing) {
  if (value.node()->typing == Typing::Quotient && is_float(type)) {
    refuse(value,
           fmt::format("a whole-number division, which rounds down, meets {}",
                       typing == Typing::Typed ? name_of(type) : "a fraction"),
           "write 1.0 / 2 for a fraction, or f32(1 / 2) to keep the rounding");
  }
  if (!is_float(type) && held_type(value) != type) {
    if (value.kind() == Kind::Scalar) {
      check_fits(value, value.node()->scalar, type);
    } else if (const ir::Tensor tensor = value.node()->tensor; reference::is_quick_to_evaluate(tensor)) {
      check_elements_fit(value, contents_of(tensor), type);
    } else {
      check_fits(value, ir::read(tensor, ir::axes_over(tensor->shape)), type);
    }
  }
  const ValueNode& node = *cast(type, value).node();
  return node.kind == Kind::Scalar ? wrap(node.scalar, typing) : wrap(node.tensor, typing);
}

void write_element(const Array& array, int64_t index, Expr constant) {
  const DType type = array.dtype();
  if (is_half(type)) {
    array.data<uint16_t>()[index] = ir::half_bits(type, static_cast<float>(constant.float_value()));
  } else if (type == f32) {
    array.data<float>()[index] = static_cast<float>(constant.float_value());
  } else {
    // The payload holds an f64 or a little-endian integer.
    std::memcpy(array.data() + index * size_of(type), &constant->payload, size_of(type));
  }
}

/// `choices[position]`, as a balanced tree of selects.
Expr pick(Expr position, std::span<const Expr> choices, int64_t first = 0) {
  if (choices.size() == 1) return choices[0];
  const size_t half = choices.size() / 2;
  const int64_t middle = first + static_cast<int64_t>(half);
  const Expr low = pick(position, choices.first(half), first);
  return ir::select(lt(position, middle), low, pick(position, choices.subspan(half), middle));
}

void flatten(Value value, std::vector<int64_t>& shape, size_t axis, std::vector<Value>& leaves) {
  if (value.kind() != Kind::List) {
    if (axis != shape.size()) fail("the rows of a list differ in length");
    return leaves.push_back(numeric(value));
  }
  const std::vector<Value>& items = value.node()->items;
  if (axis == shape.size() && leaves.empty()) shape.push_back(std::ssize(items));
  if (axis == shape.size() || shape[axis] != std::ssize(items)) fail("the rows of a list differ in length");
  for (const Value item : items) flatten(item, shape, axis + 1, leaves);
}

Value tensor_from_list(Value value) {
  std::vector<int64_t> outer;
  std::vector<Value> leaves;
  flatten(value, outer, 0, leaves);
  ir::Exprs shape(outer.begin(), outer.end());
  check_size(shape);
  if (leaves.empty()) return wrap(ir::make_constant(Array(i64, outer)), Typing::Untyped);
  leaves = unify("a list", leaves);
  const Typing typing = leaves[0].is_untyped() ? Typing::Untyped : Typing::Typed;

  if (std::ranges::all_of(leaves, [](Value v) { return v.kind() == Kind::Scalar && to_expr(v).is(Op::Constant); })) {
    const Array array(held_type(leaves[0]), outer);
    for (int64_t i = 0; i < array.size(); ++i) write_element(array, i, to_expr(leaves[i]));
    return wrap(ir::make_constant(array), typing);
  }

  const std::vector<Value> inner = leaves[0].shape();
  for (const Value extent : inner) shape.push_back(to_expr(extent));
  check_size(shape);
  const ir::Exprs axes = ir::axes_over(shape);
  Expr position = 0;
  for (size_t axis = 0; axis < outer.size(); ++axis) position = position * outer[axis] + axes[axis];
  ir::Exprs choices;
  for (const Value leaf : leaves) {
    if (inner.empty() && leaf.kind() == Kind::Scalar) {
      choices.push_back(to_expr(leaf));
      continue;
    }
    const std::string message = fmt::format("a list holds both {} and {}", leaves[0].describe(), leaf.describe());
    const ir::Tensor tensor = conform(leaf, inner, message).node()->tensor;
    choices.push_back(ir::read(tensor, {axes.end() - std::ssize(inner), axes.end()}));
  }
  return wrap(ir::make_compute("list", axes, ir::simplify(pick(position, choices))), typing);
}

/// Marks what an extent takes from data, keeping a bound that `min` gives it in sight.
Expr mark_data(Expr e, ir::ExprMap& marked) {
  if (const auto known = marked.find(e); known != marked.end()) return known->second;
  bool reads_data = false;
  ir::visit(e, [&](Expr node) {
    reads_data |= node.is(Op::Read) || node.is(Op::Reduce) || node.is(Op::Fold);
    return !node.is(Op::Extent);
  });
  if (!reads_data) return e;
  const Expr result = e.is(Op::Min) ? min(mark_data(e[0], marked), mark_data(e[1], marked)) : ir::extent_from(e);
  return marked[e] = result;
}

}  // namespace

Value numeric(Value value) {
  if (value.kind() == Kind::Scalar || value.kind() == Kind::Tensor) return value;
  if (value.kind() == Kind::List) return tensor_from_list(value);
  Error error(fmt::format("expected a number or a tensor, found {}", value.describe()));
  if (value.kind() == Kind::Tuple) error.help.emplace_back("pick one member of a tuple with .0, or unpack it");
  throw error;
}

Value settle(Value value) {
  value = numeric(value);
  return value.is_untyped() ? convert(value, value.dtype(), Typing::Typed) : value;
}

Value meet(Value value, DType type) {
  value = numeric(value);
  if (value.is_untyped()) return convert(value, type, Typing::Typed);
  if (value.dtype() != type) {
    refuse(value, fmt::format("expected {}, found {}", name_of(type), name_of(value.dtype())),
           fmt::format("convert it with {}(...)", name_of(type)));
  }
  return value;
}

std::vector<Value> unify(std::string_view what, std::vector<Value> values) {
  for (Value& value : values) value = numeric(value);
  const auto typed = std::ranges::find_if_not(values, &Value::is_untyped);
  if (typed == values.end()) {
    if (std::ranges::none_of(values, [](Value value) { return is_float(value.dtype()); })) return values;
    for (Value& value : values) value = convert(value, f64, Typing::Untyped);
    return values;
  }
  const DType type = typed->dtype();
  for (Value& value : values) {
    if (!value.is_untyped() && value.dtype() != type) {
      refuse(value, fmt::format("{} needs one type, but has {} and {}", what, name_of(type), name_of(value.dtype())),
             fmt::format("convert one side, with {}(...) or {}(...)", name_of(type), name_of(value.dtype())));
    }
    value = meet(value, type);
  }
  return values;
}

Expr to_expr(Value value) {
  if (value.kind() != Kind::Scalar) fail("expected a scalar, found {}", value.describe());
  return value.node()->scalar;
}

ir::Tensor to_tensor(Value value) {
  value = settle(value);
  if (value.kind() == Kind::Tensor) return value.node()->tensor;
  const Expr e = to_expr(value);
  return e.is(Op::Read) && e.operands().empty() ? e.tensor() : ir::make_compute("scalar", {}, ir::simplify(e));
}

Expr to_index(Value value) {
  if (value.kind() != Kind::Scalar || !is_integer(value.dtype())) {
    Error error(fmt::format("expected a whole number, found {}", value.describe()));
    error.culprit = value.id();
    throw error;
  }
  return ir::simplify(ir::cast(i64, to_expr(value)));
}

Expr to_extent(Value value) {
  const Expr extent = resolve(to_index(value));
  if (ir::range_of(extent).hi < 0) fail("an extent cannot be negative, but this one is {}", wrap(extent).describe());
  if (ir::range_of(extent).lo > ir::kMaxExtent)
    fail("the extent {} is past the limit of 2^48", wrap(extent).describe());
  ir::ExprMap marked;
  return ir::simplify(mark_data(extent, marked));
}

ir::Exprs to_shape(Value value) {
  if (value.kind() == Kind::Scalar) return {to_extent(value)};
  if (value.kind() != Kind::List && value.kind() != Kind::Tensor) fail("expected a shape, found {}", value.describe());
  ir::Exprs shape;
  for (const Value item : value.items()) {
    // A shape among the extents is spliced in, so that `f32[S, 3]` is a type.
    for (const Value extent : item.kind() == Kind::List ? item.items() : std::vector<Value>(1, item))
      shape.push_back(to_extent(extent));
  }
  // Only the number of axes is wrong for every use of a shape.
  check_size(ir::Exprs(shape.size(), 1));
  return shape;
}

}  // namespace tdsl
