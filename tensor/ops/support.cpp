#include "tensor/ops/support.h"

#include <algorithm>

#include "tensor/value/known.h"

namespace tdsl::ops {

Values replaced(Values values, int position, Value value) {
  values[position] = value;
  return values;
}

Values inserted(Values values, int position, Value value) {
  values.insert(values.begin() + position, value);
  return values;
}

Values without(Values values, int position) {
  values.erase(values.begin() + position);
  return values;
}

Values part(const Values& values, int first, int last) {
  Values result(values.begin() + first, values.begin() + std::min<ptrdiff_t>(last, std::ssize(values)));
  return result;
}

Values joined(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Value product(const Values& extents) {
  Value result = 1;
  for (const Value extent : extents) result = result * extent;
  return whole(result);
}

std::string describe(const Values& shape) { return Value(shape).describe(); }

Value whole(Value scalar) {
  if (scalar.kind() != Value::Kind::Scalar || !is_integer(scalar.dtype())) {
    fail("expected a whole number, not {}", scalar.describe());
  }
  // It would else wrap, and count from the end.
  if (scalar.dtype() == u64) scalar = min(scalar, INT64_MAX);
  return wrap(resolve(to_index(scalar)), Typing::Untyped);
}

Values wholes(Value values) {
  if (values.is_none()) return {};
  if (values.kind() == Value::Kind::Scalar) return Values(1, whole(values));
  // Two for each axis that a tensor may have.
  constexpr size_t kMost = 64;
  Values result = values.items();
  if (result.size() > kMost) fail("{} has too many members here; the limit is {}", values.describe(), kMost);
  for (Value& item : result) item = whole(item);
  return result;
}

Value bounded(Value count, Value limit) {
  if (provably(count <= limit) && !ir::holds(to_index(count), ir::kReads)) return whole(count);
  return whole(min(wrap(to_extent(count), Typing::Untyped), limit));
}

Value ceil_div(Value a, Value b) { return whole((a + b - 1) / b); }

Value from_end(Value index, Value extent) {
  index = whole(index);
  return whole(select(index < 0, index + extent, index));
}

Value ravel(const Values& index, const Values& shape) {
  Value position = 0;
  for (size_t a = 0; a < index.size(); ++a) position = position * shape[a] + index[a];
  return position;
}

Values unravel(Value position, const Values& shape) {
  Values index(shape.size());
  Value stride = 1;
  for (size_t a = shape.size(); a-- > 0;) {
    index[a] = a == 0 ? position / stride : position / stride % shape[a];
    stride = stride * shape[a];
  }
  return index;
}

int position_of(int64_t along, int rank) {
  if (along < -rank || along >= rank) fail("there is no axis {} among {}", along, rank);
  return static_cast<int>(along < 0 ? along + rank : along);
}

Value Positions::holds(int position) const {
  Value found = false;
  for (const Value candidate : positions) found = found || candidate == position;
  return found;
}

Value Positions::pick(int position, const Values& values, Value otherwise) const {
  for (size_t i = 0; i < positions.size(); ++i) otherwise = select(positions[i] == position, values[i], otherwise);
  return whole(otherwise);
}

Positions positions_of(Value x, Value axes, int rank) {
  Values positions;
  Value valid = true;
  for (const Value along : wholes(axes)) {
    const auto known = along.as_int();
    const Value position = known ? Value(position_of(*known, rank)) : from_end(along, rank);
    valid = valid && position >= 0 && position < rank;
    for (const Value earlier : positions) valid = valid && earlier != position;
    positions.push_back(position);
  }
  if (std::ssize(positions) > rank) fail("{} axes are named, among {}", positions.size(), rank);
  return {require(x, valid, fmt::format("the axes must be distinct, and among {}", rank)), positions};
}

Value for_axis(Value along, int rank, int count, FunctionRef<Value(int)> define) {
  along = whole(sole(along, "the axis"));
  const std::string message = fmt::format("the axis must be one of the first {}", count);
  if (const auto known = along.as_int()) {
    const int position = position_of(*known, rank);
    if (position >= count) throw Error(message);
    return define(position);
  }
  if (count == 0) throw Error(message);
  const Value position = from_end(along, rank);
  Value result = define(0);
  for (int a = 1; a < count; ++a) result = if_else(position == a, [&] { return define(a); }, [&] { return result; });
  return require(result, position >= 0 && position < count, message);
}

Values axes_over(const Values& shape, std::string_view prefix) {
  Values axes;
  for (const Value extent : shape) axes.push_back(axis(fmt::format("{}{}", prefix, axes.size()), extent));
  return axes;
}

Value tabulate(const Values& shape, FunctionRef<Value(const Values&)> element) {
  const Values axes = axes_over(shape);
  const Value each = element(axes);
  if (!each.is_untyped()) return compute(axes, each);
  return wrap(to_tensor(compute(axes, wrap(to_expr(each)))), each.node()->typing);
}

Value read(Value x, const Values& index) { return index.empty() ? x : x.at(index); }

Value broadcastable(Value x, const Values& shape, std::string_view what) {
  x = numeric(x);
  const std::string message =
      fmt::format("{} is {}, which does not broadcast to {}", what, x.describe(), describe(shape));
  Values wanted = x.shape();
  if (wanted.size() > shape.size()) throw Error(message);
  if (wanted.empty()) return x;
  for (size_t a = 0; a < wanted.size(); ++a) {
    if (wanted[a].as_int() != 1) wanted[a] = shape[shape.size() - wanted.size() + a];
  }
  return conform(x, wanted, message);
}

Value read_broadcast(Value x, const Values& index) {
  Values own = part(index, static_cast<int>(index.size()) - x.rank());
  for (int a = 0; a < x.rank(); ++a) {
    if (x.extent(a).as_int() == 1) own[a] = 0;
  }
  return read(x, own);
}

Value per_channel(Value x, Value count, std::string_view what) { return broadcastable(x, Values(1, count), what); }

Value read_channel(Value x, Value channel) { return read_broadcast(x, Values(1, channel)); }

Value sole(Value x, std::string_view what) {
  if (x.kind() == Value::Kind::Scalar) return x;
  if (product(x.shape()).as_int() != 1) fail("{} must be one number, not {}", what, x.describe());
  while (x.kind() != Value::Kind::Scalar) x = x.items().front();
  return x;
}

void expect_rank(Value x, int rank, std::string_view what) {
  if (x.rank() != rank) fail("{} must have rank {}, and is {}", what, rank, x.describe());
}

void expect_rank_from(Value x, int least, std::string_view what) {
  if (x.rank() < least) fail("{} must have rank {} or more, and is {}", what, least, x.describe());
}

Value expect_shape(Value x, const Values& shape, std::string_view what) {
  const std::string message = fmt::format("{} must have shape {}, and is {}", what, describe(shape), x.describe());
  if (x.rank() != std::ssize(shape)) throw Error(message);
  return shape.empty() ? x : conform(numeric(x), shape, message);
}

std::array<Value, 2> factors(Value a, Value b) {
  const Values both = unify("a product", {a, b});
  if (both[0].dtype() == boolean) fail("cannot multiply bool tensors; cast them first");
  return {both[0], both[1]};
}

Value floating(Value x) {
  if (is_float(x.dtype())) return x;
  if (!x.is_untyped()) fail("needs floats, not {}; cast it first", x.describe());
  return x * 1.0;
}

Value widened(Value x) { return is_half(x.dtype()) ? cast(f32, x) : x; }

Value narrowed(Value x, Value like) { return is_half(like.dtype()) ? cast(like.dtype(), x) : x; }

Value float_map(const Values& operands, FunctionRef<Value(const Values&)> formula) {
  const Values met = unify("the formula", operands);
  return elementwise("map", met, [&](const Values& elements) {
    Values wide;
    for (const Value element : elements) wide.push_back(widened(floating(element)));
    return narrowed(formula(wide), elements.front());
  });
}

Value float_map(Value x, FunctionRef<Value(Value)> formula) {
  return float_map(Values(1, x), [&](const Values& elements) { return formula(elements.front()); });
}

Value wrapping_sum(Value axes, Value term) {
  if (total_type(term.dtype()) == term.dtype()) return sum_over(axes, term);
  return cast(term.dtype(), sum_over(axes, cast(i32, term)));
}

Value lowest(DType type) { return cast(type, type == boolean ? 0.0 : -kInf); }

}  // namespace tdsl::ops
