#include "tensor/export/fields.h"

#include <algorithm>

#include "tensor/arith/meaning.h"
#include "tensor/array/element.h"

namespace tdsl::onnx_export {
namespace {

bool has(const Layout& layout, int axis) { return std::ranges::find(layout, axis) != layout.end(); }

/// Whether ONNX's broadcasting, which lines tensors up from the right, takes `own` to `layout`.
bool broadcasts(const Layout& own, const Layout& layout) {
  return own.size() <= layout.size() && std::equal(own.rbegin(), own.rend(), layout.rbegin(), [](int axis, int wanted) {
           return axis == kUnit || axis == wanted;
         });
}

/// The layout of an operand that has every axis, so that it need not move; else the axes in order.
Layout common_layout(const std::vector<Field>& operands) {
  Layout axes;
  for (const Field& operand : operands) axes = union_of(axes, operand.layout);
  const Layout* best = nullptr;
  for (const Field& operand : operands) {
    if (operand.axes() == axes && (best == nullptr || operand.layout.size() > best->size())) best = &operand.layout;
  }
  return best != nullptr ? *best : axes;
}

template <class Number>
Array scalar_in_carrier(Number value, DType type) {
  Array array(carrier_of(type), {});
  with_number_type(type, [&]<class T>(std::type_identity<T>) {
    with_number_type(array.dtype(), [&]<class Carrier>(std::type_identity<Carrier>) {
      *array.data<Carrier>() = static_cast<Carrier>(meaning::cast<T>(value));
    });
  });
  return array;
}

}  // namespace

Layout union_of(const Layout& a, const Layout& b) {
  Layout axes = a;
  axes.insert(axes.end(), b.begin(), b.end());
  std::erase(axes, kUnit);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Layout Field::axes() const { return union_of(layout, {}); }

Name Fields::list(const std::vector<Size>& sizes) const {
  Ints known;
  Names parts;
  for (const Size& size : sizes) {
    if (size.known) known.push_back(*size.known);
    parts.push_back(size.known ? writer.integers({*size.known})
                               : writer.add("Unsqueeze", {size.name, writer.integers({0})}));
  }
  if (known.size() == sizes.size()) return writer.integers(known);
  return parts.size() == 1 ? parts[0] : writer.add("Concat", parts, {{"axis", int64_t{0}}});
}

int Fields::new_axis(const Size& extent) {
  if (extent.known == 1) return kUnit;
  extents_.push_back(extent);
  return static_cast<int>(extents_.size()) - 1;
}

Field Fields::counter(int axis) const {
  if (axis == kUnit) return integer(0);
  return {writer.add("Range", {writer.integer(0), extents_[axis].name, writer.integer(1)}), i64, {axis}};
}

Field Fields::integer(int64_t value, DType type) const {
  return {writer.literal(scalar_in_carrier(value, type)), type};
}

Field Fields::real(double value, DType type) const { return {writer.literal(scalar_in_carrier(value, type)), type}; }

Name Fields::aligned(const Field& field, const Layout& layout) const {
  if (field.layout.size() == layout.size() && broadcasts(field.layout, layout)) return field.name;
  Name value = field.name;
  Ints units;
  Layout own;
  for (size_t at = 0; at < field.layout.size(); ++at) {
    if (field.layout[at] == kUnit) {
      units.push_back(static_cast<int64_t>(at));
    } else {
      own.push_back(field.layout[at]);
    }
  }
  if (!units.empty()) value = writer.add("Squeeze", {value, writer.integers(units)});
  Ints order;
  Ints absent;
  for (size_t at = 0; at < layout.size(); ++at) {
    if (has(own, layout[at])) {
      order.push_back(std::ranges::find(own, layout[at]) - own.begin());
    } else {
      absent.push_back(static_cast<int64_t>(at));
    }
  }
  if (!std::ranges::is_sorted(order)) value = writer.add("Transpose", {value}, {{"perm", order}});
  return absent.empty() ? value : writer.add("Unsqueeze", {value, writer.integers(absent)});
}

Name Fields::expanded(const Field& field, const Layout& layout) const {
  if (std::ranges::any_of(layout, [&](int axis) { return extent_of(axis).known == 0; })) {
    // ONNX Runtime 1.24 drops an Expand to an extent that is known to be 0.
    return cast(writer.add("ConstantOfShape", {shape_of(layout)}), f32, carrier_of(field.type));
  }
  Name value = aligned(field, layout);
  return field.axes() == union_of(layout, {}) ? value : writer.add("Expand", {value, shape_of(layout)});
}

Name Fields::shape_of(const Layout& layout) const {
  std::vector<Size> shape;
  shape.reserve(layout.size());
  for (const int axis : layout) shape.push_back(extent_of(axis));
  return list(shape);
}

Field Fields::apply(std::string_view op, const std::vector<Field>& operands, std::optional<DType> type,
                    const Attributes& attributes) const {
  const Layout layout = common_layout(operands);
  Names inputs;
  for (const Field& operand : operands) {
    inputs.push_back(broadcasts(operand.layout, layout) ? operand.name : aligned(operand, layout));
  }
  return {writer.add(op, inputs, attributes), type.value_or(operands.back().type), layout};
}

Field Fields::select(const Field& condition, const Field& a, const Field& b) const {
  if (a.type != boolean) return apply("Where", {condition, a, b});
  return test("Or", {test("And", {condition, a}), test("And", {test("Not", {condition}), b})});
}

Field Fields::reduce(std::string_view op, const Field& field, const Layout& axes) const {
  Layout layout = field.layout;
  for (const int axis : union_of(axes, {})) {
    if (!has(layout, axis)) layout.push_back(axis);
  }
  Ints positions;
  Layout kept;
  for (size_t at = 0; at < layout.size(); ++at) {
    if (layout[at] != kUnit && has(axes, layout[at])) {
      positions.push_back(static_cast<int64_t>(at));
    } else {
      kept.push_back(layout[at]);
    }
  }
  if (positions.empty()) return field;
  return {writer.add(op, {expanded(field, layout), writer.integers(positions)}, {{"keepdims", int64_t{0}}}), field.type,
          kept};
}

Field Fields::count(const Field& flags, const Layout& axes) const {
  return reduce("ReduceSum", convert(flags, i64), axes);
}

Field Fields::convert(const Field& field, DType type) const {
  return {cast(field.name, carrier_of(field.type), carrier_of(type)), type, field.layout};
}

Name Fields::cast(const Name& value, DType from, DType to) const {
  return from == to ? value : writer.add("Cast", {value}, {{"to", to}});
}

}  // namespace tdsl::onnx_export
