// Inputs, constants and index notation.
#include <algorithm>

#include "tdsl/text.h"
#include "tensor/arith/fold.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"
#include "tensor/value/scope.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Reducer;
using Kind = Value::Kind;

Value scalar_element(std::string_view what, Value value) {
  if (numeric(value).kind() == Kind::Scalar) return value;
  Error error(fmt::format("{} must be a scalar, but is {}", what, value.describe()));
  error.help.emplace_back("in index notation, give a tensor one index for each of its axes");
  error.culprit = value.id();
  throw error;
}

/// Axes and expressions under them, moved to new axes. A reduction owns its axes, so that inlining one into another
/// cannot capture them.
struct Rebound {
  Exprs axes;
  Exprs body;
};

Rebound rebind(const Exprs& axes, Exprs body, bool from_zero) {
  ir::GraphMap map;
  Rebound result;
  ir::Tensors read;
  for (const Expr axis : axes) {
    const Expr first = map(axis.first());
    result.axes.push_back(ir::index_variable(axis.symbol()->name, from_zero ? 0 : first, map(axis.extent())));
    map.replace(axis, from_zero ? result.axes.back() + first : result.axes.back());
  }
  for (const Expr e : body) std::ranges::copy(ir::tensors_read(e), std::back_inserter(read));
  for (const ir::Operation* operation : ir::operations_using(read, axes)) map.copy(operation);
  for (const Expr e : body) result.body.push_back(map(e));
  return result;
}

/// `term` as one read of a tensor over the axes, where it needs whole tensors made under them.
Expr tabulate(const Exprs& axes, Expr term) {
  if (!reads_tensor_under(term, axes)) return term;
  const Rebound shifted = rebind({axes.back()}, {term}, true);
  return ir::read(close_over(shifted.axes, shifted.body)[0], {axes.back() - axes.back().first()});
}

bool takes_truths(Reducer reducer) { return reducer == Reducer::Any || reducer == Reducer::All; }
bool takes_numbers(Reducer reducer) { return reducer == Reducer::Sum || reducer == Reducer::Prod; }

Expr reduction(Reducer reducer, const Exprs& axes, Expr term) {
  if (axes.size() > 1 && reads_tensor_under(term, axes)) {
    return reduction(reducer, {axes[0]}, reduction(reducer, {axes.begin() + 1, axes.end()}, term));
  }
  const Rebound own = rebind(axes, {tabulate(axes, term)}, false);
  const bool finds_position = reducer == Reducer::ArgMax || reducer == Reducer::ArgMin;
  return ir::reduce(reducer, own.axes, finds_position ? ir::tuple({own.body[0], own.axes[0]}) : own.body[0]);
}

Value reduce_over(Reducer reducer, Value over, Value term) {
  const Exprs axes = to_axes(over);
  term = scalar_element(fmt::format("the term of {}", name_of(reducer)), term);
  if (reducer == Reducer::Sum || reducer == Reducer::Prod) {
    if (const DType wide = total_type(term.dtype()); wide != term.dtype()) term = cast(wide, term);
  }
  const DType type = to_expr(term).dtype();
  const bool is_logical = takes_truths(reducer);
  if (is_logical && type != boolean) fail("{} needs a bool term, not {}", name_of(reducer), name_of(term.dtype()));
  if (type == boolean && takes_numbers(reducer)) {
    Error error(fmt::format("{} needs numbers, not bool", name_of(reducer)));
    error.help.emplace_back("convert the term first, as in i32(x)");
    throw error;
  }
  if (axes.empty()) return term;
  if (type == boolean && !is_logical) reducer = reducer == Reducer::Max ? Reducer::Any : Reducer::All;
  const Expr total = reduction(reducer, axes, ir::cast(is_half(type) ? f32 : type, to_expr(term)));
  return wrap(ir::simplify(ir::cast(type, total)), term.node()->typing);
}

Value position_over(Reducer reducer, Value over, Value term) {
  const Exprs axes = to_axes(over);
  if (axes.size() != 1) fail("{} takes one axis, not {}", name_of(reducer), axes.size());
  Expr compared = to_expr(scalar_element(fmt::format("the term of {}", name_of(reducer)), term));
  compared = ir::cast(is_half(compared.dtype()) ? f32 : compared.dtype() == boolean ? u8 : compared.dtype(), compared);
  const Value position = wrap(ir::simplify(reduction(reducer, axes, compared)));
  return require(position, wrap(lt(0, axes[0].extent())), fmt::format("{} of an empty range", name_of(reducer)));
}

std::optional<Reducer> combiner_named(Value combine, DType type) {
  if (combine.is_none()) return std::nullopt;
  for (const Reducer reducer : {Reducer::Sum, Reducer::Prod, Reducer::Max, Reducer::Min, Reducer::Any, Reducer::All}) {
    if (combine.text() != name_of(reducer)) continue;
    if (type == boolean ? takes_numbers(reducer) : takes_truths(reducer)) {
      fail("scatter cannot combine {} with {}", name_of(type), name_of(reducer));
    }
    return reducer;
  }
  fail("scatter combines with sum, prod, max, min, any or all, not {}", combine.text());
}

void check_independent(std::string_view what, const Exprs& axes) {
  for (const Expr axis : axes) {
    if (std::ranges::none_of(axes, [&](Expr other) { return other != axis && ir::depends_on(axis, other); })) continue;
    fail("the range of {} uses another axis of the same {}", source_name(axis.symbol()->name), what);
  }
}

}  // namespace

DType total_type(DType term) { return !is_integer(term) || size_of(term) > 2 ? term : is_unsigned(term) ? u64 : i64; }

Value dim(std::string_view name) { return wrap(ir::dimension(name), Typing::Untyped); }

Value input(std::string_view name, DType type, Value shape) {
  const Exprs extents = to_shape(shape);
  check_size(extents);
  if (std::ranges::any_of(extents, [](Expr e) { return holds(e, ir::kReads | ir::kIndices); })) {
    fail("the shape of the input {} may use only numbers and dimensions", source_name(name));
  }
  return wrap(ir::make_input(name, type, extents));
}

Value constant(const Array& array) {
  check_size(Exprs(array.shape().begin(), array.shape().end()));
  return wrap(ir::make_constant(array));
}

Value load(std::string_view path, std::string_view key) {
  return constant(read_array(std::string(path), std::string(key)));
}

Value annotate(std::string_view what, Value value, DType type, Value shape) {
  value = numeric(value);
  const Exprs extents = to_shape(shape);
  const std::string message = fmt::format("{} is declared {}{} but is {}", source_name(what), name_of(type),
                                          extents.empty() ? "" : to_string(extents), value.describe());
  if (!value.is_untyped() && value.dtype() != type) throw Error(message);
  std::vector<Value> wanted;
  for (const Expr extent : extents) wanted.push_back(wrap(extent));
  return conform(meet(value, type), wanted, message);
}

Value axis(std::string_view name, Value extent_or_shape) {
  if (extent_or_shape.kind() == Kind::Scalar) {
    return wrap(ir::index_variable(name, 0, to_extent(extent_or_shape)), Typing::Untyped);
  }
  std::vector<Value> axes;
  for (const Expr extent : to_shape(extent_or_shape)) {
    axes.push_back(wrap(ir::index_variable(fmt::format("{}.{}", name, axes.size()), 0, extent), Typing::Untyped));
  }
  return axes;
}

Value axis(std::string_view name, Value lo, Value hi) {
  const Expr first = resolve(to_index(lo));
  const Expr count = ir::simplify(to_index(hi) - first);
  const Expr extent = to_extent(wrap(ir::range_of(count).exact && !count.is(ir::Op::Constant) ? count : max(count, 0)));
  return wrap(ir::index_variable(name, first, extent), Typing::Untyped);
}

Value compute(Value over, Value element) {
  const Exprs axes = to_axes(over);
  check_independent("tensor", axes);
  for (const Expr axis : axes) {
    if (ir::constant_value(axis.first()) != 0)
      fail("the axis {} of a tensor must start at 0", source_name(axis.symbol()->name));
  }
  Exprs elements;
  for (const Value member : element.kind() == Kind::Tuple ? element.items() : std::vector<Value>(1, element)) {
    elements.push_back(to_expr(settle(scalar_element("an element", member))));
  }
  if (elements.empty()) fail("a tensor needs an element");
  std::vector<Value> results;
  for (const ir::Tensor tensor : close_over(axes, elements)) results.push_back(wrap(tensor));
  return element.kind() == Kind::Tuple ? tuple(results) : results[0];
}

Value sum_over(Value axes, Value term) { return reduce_over(Reducer::Sum, axes, term); }
Value prod_over(Value axes, Value term) { return reduce_over(Reducer::Prod, axes, term); }
Value max_over(Value axes, Value term) { return reduce_over(Reducer::Max, axes, term); }
Value min_over(Value axes, Value term) { return reduce_over(Reducer::Min, axes, term); }
Value any_over(Value axes, Value term) { return reduce_over(Reducer::Any, axes, term); }
Value all_over(Value axes, Value term) { return reduce_over(Reducer::All, axes, term); }
Value argmax_over(Value axis, Value term) { return position_over(Reducer::ArgMax, axis, term); }
Value argmin_over(Value axis, Value term) { return position_over(Reducer::ArgMin, axis, term); }

Value scatter(Value over, Value base, Value indices, Value update, Value combine) {
  const std::vector<Value> values = unify("scatter", {base, scalar_element("an update", update)});
  const ir::Tensor target = to_tensor(values[0]);
  const std::optional<Reducer> combiner = combiner_named(combine, target->dtype);
  if (is_half(target->dtype) && (combiner == Reducer::Sum || combiner == Reducer::Prod))
    return cast(target->dtype, scatter(over, cast(f32, values[0]), indices, cast(f32, values[1]), combine));
  Exprs body;
  for (const Value index : indices.kind() == Kind::List ? indices.items() : std::vector<Value>(1, indices)) {
    for (const Value part : index.kind() == Kind::List ? index.items() : std::vector<Value>(1, index)) {
      body.push_back(to_index(part));
    }
  }
  if (body.size() != target->shape.size()) {
    fail("scatter into {} needs {} indices, not {}", type_string(target), target->rank(), body.size());
  }
  body.push_back(to_expr(meet(values[1], target->dtype)));

  const Exprs axes = to_axes(over);
  if (reads_tensor_under(ir::read(target, axes_over(target->shape)), axes))
    fail("the base of a scatter cannot use its axes");
  auto [own, parts] = rebind(axes, body, true);
  if (std::ranges::any_of(parts, [&, &own = own](Expr e) { return reads_tensor_under(e, own); })) {
    check_independent("scatter", own);
    const ir::Tensors tables = close_over(own, parts);
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = ir::simplify(ir::read(tables[i], own));
  }
  const ir::Scatter definition{target, own, {parts.begin(), parts.end() - 1}, parts.back(), combiner};
  const ir::Tensor result = make_operation(definition, {{target->dtype, target->shape}})->results[0];
  result->label = "scatter";
  return wrap(result);
}

}  // namespace tdsl
