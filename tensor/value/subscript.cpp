// `x[...]`: elements, slices and lookups.
#include <algorithm>

#include "tdsl/text.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"
#include "tensor/value/scope.h"

namespace tdsl {
namespace {

using ir::Expr;
using Kind = Value::Kind;
using Values = std::vector<Value>;

/// The indices `start + n * step` for n in 0..count.
struct Progression {
  Expr start;
  Expr step;
  Expr count;
};

/// What a slice takes of `extent` elements. As in NumPy, its ends may count from the back and are clipped.
Progression progression_of(Value slice, Expr extent) {
  const Values& parts = slice.node()->items;
  const Expr step = parts[2].is_none() ? Expr(1) : resolve(to_index(parts[2]));
  if (ir::constant_value(step) == 0) fail("a slice's step cannot be 0");
  const Expr forward = lt(0, step);
  const Expr lowest = ir::select(forward, 0, -1);
  const Expr highest = extent + lowest;
  const auto end = [&](Value given, Expr by_default) {
    if (given.is_none()) return ir::simplify(by_default);
    // Clipped first, so that "to the end" written as a huge number cannot wrap.
    const Expr index = ir::simplify(max(min(resolve(to_index(given)), ir::kMaxExtent), -ir::kMaxExtent));
    if (ir::constant_value(index) == ir::kMaxExtent) return ir::simplify(highest);
    if (ir::constant_value(index) == -ir::kMaxExtent) return ir::simplify(lowest);
    const Expr exact = ir::range_of(to_index(given)).exact ? resolve(to_index(given)) : index;
    return ir::simplify(ir::select(lt(exact, 0), max(exact + extent, lowest), min(exact, highest)));
  };
  const Expr start = end(parts[0], ir::select(forward, lowest, highest));
  const Expr stop = end(parts[1], ir::select(forward, highest, lowest));
  const Expr stride = min(ir::unary(ir::Op::Abs, max(step, -ir::kMaxExtent)), ir::kMaxExtent);
  const Expr count = max(ir::ceil_div(ir::select(forward, stop - start, start - stop), stride), 0);
  return {start, step, ir::simplify(min(count, max(extent, 0)))};
}

/// A list's item or sublist, if the subscript is known at build time.
std::optional<Value> subscript_list(Value list, Value index) {
  const Values& items = list.node()->items;
  const int64_t count = std::ssize(items);
  if (index.kind() == Kind::Slice) {
    const Progression taken = progression_of(index, count);
    const auto known = ir::known_shape({taken.start, taken.step, taken.count});
    if (!known) return std::nullopt;
    Values part;
    for (int64_t n = 0; n < (*known)[2]; ++n) part.push_back(items[(*known)[0] + n * (*known)[1]]);
    return Value(part);
  }
  const std::optional<int64_t> position = index.as_int();
  if (!position) return std::nullopt;
  if (*position < -count || *position >= count) fail("index {} is out of bounds for {}", *position, list.describe());
  return items[*position < 0 ? *position + count : *position];
}

void splice(const Values& indices, Values& flat) {
  for (const Value index : indices) index.kind() == Kind::List ? splice(index.items(), flat) : flat.push_back(index);
}

[[noreturn]] void refuse_count(Value value, size_t given) {
  const Expr scalar = value.node()->scalar;
  const ir::Tensor tensor =
      scalar && scalar.is(ir::Op::Read) && scalar.operands().empty() ? scalar.tensor() : value.node()->tensor;
  const std::string what = tensor == nullptr || tensor->name.empty()
                               ? value.describe()
                               : fmt::format("{}, which is {},", source_name(tensor->name), value.describe());
  Error error(fmt::format("{} has {} {} but is given {} ind{}", what, value.rank(), value.rank() == 1 ? "axis" : "axes",
                          given, given == 1 ? "ex" : "ices"));
  error.culprit = value.id();
  throw error;
}

/// The tensor that slices, whole axes and tensors of indices select.
Value select_region(Value value, Values indices) {
  const ir::Tensor tensor = value.node()->tensor;
  indices.resize(tensor->shape.size(), slice());

  // As in NumPy, the shape that tensors of indices share stands where they do, or first if a slice parts them.
  const auto is_lookup = [](Value index) { return index.kind() == Kind::Tensor; };
  const auto is_slice = [](Value index) { return index.kind() == Kind::Slice; };
  Values lookup_shape;
  for (const Value index : indices) {
    if (is_lookup(index)) lookup_shape = broadcast_shapes("indexing", lookup_shape, index.shape());
  }
  const auto first = std::ranges::find_if_not(indices, is_slice);
  const bool are_parted = !std::all_of(std::find_if(first, indices.end(), is_slice), indices.end(), is_slice);
  const Values lookup_axes = axis("n", lookup_shape).items();

  ir::Exprs axes;
  ir::Exprs places;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (is_slice(indices[i])) {
      const auto [start, step, count] = progression_of(indices[i], tensor->shape[i]);
      axes.push_back(ir::index_variable(fmt::format("i{}", axes.size()), 0, to_extent(wrap(count))));
      places.push_back(start + axes.back() * step);
    } else if (is_lookup(indices[i])) {
      const Value whole = indices[i] + compute(lookup_axes, cast(indices[i].dtype(), 0));
      places.push_back(to_index(whole.at(lookup_axes)));
    } else {
      places.push_back(to_index(indices[i]));
    }
  }
  const ir::Exprs shared = to_axes(lookup_axes);
  axes.insert(axes.begin() + (are_parted ? 0 : first - indices.begin()), shared.begin(), shared.end());
  const ir::Tensor region = close_over(axes, {ir::read(tensor, places)})[0];
  region->label = "slice";
  return wrap(region, value.node()->typing);
}

}  // namespace

Value Value::at(std::initializer_list<Value> indices) const { return at(Values(indices)); }

Value Value::at(const Values& indices) const {
  if (kind() == Kind::Tuple) fail("a tuple is not indexed with []; pick a member with .0");
  Values flat;
  splice(indices, flat);
  if (kind() == Kind::List && flat.size() == 1) {
    if (const std::optional<Value> known = subscript_list(*this, flat[0])) return *known;
  }
  const Value value = numeric(*this);
  const ir::Tensor tensor = value.node_->tensor;
  if (flat.size() > (tensor == nullptr ? 0 : tensor->shape.size())) refuse_count(value, flat.size());
  if (flat.empty()) return value;

  const auto is_region = [](Value index) { return index.kind() == Kind::Slice || index.kind() == Kind::Tensor; };
  if (flat.size() < tensor->shape.size() || std::ranges::any_of(flat, is_region)) return select_region(value, flat);
  ir::Exprs places;
  for (const Value index : flat) places.push_back(to_index(index));
  return wrap(ir::simplify(ir::read(tensor, places)), value.node_->typing);
}

}  // namespace tdsl
