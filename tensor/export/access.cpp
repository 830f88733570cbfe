// Reads as slices and gathers, and scatters.
#include <algorithm>
#include <cmath>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/export/arithmetic.h"
#include "tensor/export/translator.h"
#include "tensor/ir/visit.h"

namespace tdsl::onnx_export {
namespace {

using ir::Expr;
using ir::Reducer;

/// Dimensions whose indices share axes, so that one gather must address them together.
struct Group {
  Ints dimensions;
  Layout axes;
};

std::vector<Group> groups_of(const std::vector<Field>& indices) {
  std::vector<Group> groups;
  for (int64_t dimension = 0; dimension < std::ssize(indices); ++dimension) {
    Group group{{dimension}, indices[dimension].axes()};
    for (size_t other = groups.size(); other-- > 0;) {
      const Layout both = union_of(group.axes, groups[other].axes);
      if (both.size() == group.axes.size() + groups[other].axes.size()) continue;
      group.axes = both;
      group.dimensions.insert(group.dimensions.begin(), groups[other].dimensions.begin(),
                              groups[other].dimensions.end());
      groups.erase(groups.begin() + static_cast<int64_t>(other));
    }
    groups.push_back(group);
  }
  return groups;
}

Size product_of(Writer& writer, const Size& a, const Size& b) {
  if (a.known && b.known) return {writer.integer(*a.known * *b.known), *a.known * *b.known};
  return a.known == 1 ? b : Size{writer.add("Mul", {a.name, b.name})};
}

/// The tensor with one dimension for each group.
Name merge_dimensions(const Fields& fields, Name source, const std::vector<Group>& groups,
                      const std::vector<Size>& extents) {
  Ints order;
  std::vector<Size> merged;
  for (const Group& group : groups) {
    merged.push_back(fields.size(1));
    for (const int64_t dimension : group.dimensions) {
      order.push_back(dimension);
      merged.back() = product_of(fields.writer, merged.back(), extents[dimension]);
    }
  }
  if (!std::ranges::is_sorted(order)) source = fields.writer.add("Transpose", {source}, {{"perm", order}});
  return fields.writer.add("Reshape", {source, fields.list(merged)}, {{"allowzero", int64_t{1}}});
}

/// The row-major position among `dimensions`.
Field position_in(const Fields& fields, const Ints& dimensions, const std::vector<Field>& indices,
                  const std::vector<Size>& extents) {
  Field position = dimensions.empty() ? fields.integer(0) : indices[dimensions[0]];
  for (size_t n = 1; n < dimensions.size(); ++n) {
    position =
        fields.apply("Add", {fields.apply("Mul", {position, {extents[dimensions[n]].name}}), indices[dimensions[n]]});
  }
  return position;
}

/// `index` where it is in bounds, and 0 elsewhere.
Field confined(const Fields& f, const Field& index, const Size& extent) {
  const Field zero = f.integer(0);
  return f.select(f.test("And", {f.test("LessOrEqual", {zero, index}), f.test("Less", {index, {extent.name}})}), index,
                  zero);
}

const char* combiner_name(Reducer reducer) {
  if (reducer == Reducer::Sum) return "add";
  if (reducer == Reducer::Prod) return "mul";
  return reducer == Reducer::Max || reducer == Reducer::Any ? "max" : "min";
}

/// `base` and `updates` are tensors of rank 1, along one axis each.
Field scatter_flat(const Fields& f, const Field& base, const Field& positions, const Field& updates,
                   std::optional<Reducer> combine) {
  const auto scatter = [&](const Field& into, const Field& values, const std::string& reduction) {
    const Names inputs{f.expanded(into, base.layout), positions.name, f.expanded(values, updates.layout)};
    return Field{f.writer.add("ScatterElements", inputs, {{"reduction", reduction}}), into.type, base.layout};
  };
  if (!combine) {
    // ONNX does not say which of two writes to one place wins, so the last is found first. -1 takes the spare element.
    const Field last = scatter(f.integer(-1), f.counter(updates.layout[0]), "max");
    const Name spare = f.expanded(f.integer(0, base.type), {kUnit});
    const Name values = f.writer.add("Concat", {updates.name, spare}, {{"axis", int64_t{0}}});
    const Field written{f.writer.add("Gather", {values, last.name}), base.type, base.layout};
    return f.select(f.test("Less", {last, f.integer(0)}), base, written);
  }
  const std::string reduction = combiner_name(*combine);
  if (*combine == Reducer::Sum || *combine == Reducer::Prod) return scatter(base, updates, reduction);
  const auto key = [&](const Field& field) {
    return field.type == boolean ? f.convert(field, i32) : ordered(f, field);
  };
  const Field base_key = key(base);
  Field result = f.convert(ordered(f, scatter(base_key, key(updates), reduction)), base.type);
  if (!is_float(base.type)) return result;
  const Field base_is_nan = f.convert(f.test("IsNaN", {base}), i32);
  const Field is_nan = f.convert(scatter(base_is_nan, f.convert(f.test("IsNaN", {updates}), i32), "max"), boolean);
  return f.select(is_nan, f.real(NAN, base.type), result);
}

}  // namespace

Size Translator::extent_of(ir::Tensor tensor, int64_t dimension) {
  if (const auto known = ir::constant_value(tensor->shape[dimension])) return fields_.size(*known);
  Writer& writer = fields_.writer;
  return {writer.add("Gather", {writer.add("Shape", {name_of(tensor)}), writer.integer(dimension)})};
}

bool Translator::is_safe(ir::Tensor tensor, int64_t dimension, Expr index) const {
  return std::ranges::none_of(ir::free_variables(index), [&](Expr variable) { return find(variable)->loose; }) &&
         facts_.proves(ir::in_bounds(index, tensor->shape[dimension]));
}

/// If `index` is an axis plus a scalar, cuts `source` to what it covers, and gives that axis.
std::optional<Layout> Translator::slice(Name& source, int64_t position, Expr index, Expr extent) {
  for (const Expr variable : ir::free_variables(index)) {
    const std::optional<int> axis = find(variable)->axis;
    const Expr start = ir::simplify(index - variable);
    if (!axis || !value(start).axes().empty()) continue;
    if (ir::constant_value(start) != 0 || variable.extent() != extent) {
      const Names inputs{source, list({start}), list({ir::simplify(start + variable.extent())}), list({position})};
      source = fields_.writer.add("Slice", inputs);
    }
    return Layout{*axis};
  }
  return std::nullopt;
}

Field Translator::read(Expr e) {
  const ir::Tensor tensor = e.tensor();
  Writer& writer = fields_.writer;
  std::vector<Field> indices;
  std::vector<Size> extents;
  std::vector<bool> safe;
  Ints margins(2 * tensor->shape.size());
  for (int64_t dimension = 0; dimension < tensor->rank(); ++dimension) {
    extents.push_back(extent_of(tensor, dimension));
    safe.push_back(is_safe(tensor, dimension, e[dimension]));
    indices.push_back(value(extents.back().known == 1 ? Expr(0) : e[dimension]));
    if (safe.back() || extents.back().known == 1) continue;
    if (ir::range_of(tensor->shape[dimension]).lo < 1) {
      // An empty tensor has no element 0.
      margins[tensor->rank() + dimension] = 1;
      extents.back() = {writer.add("Add", {extents.back().name, writer.integer(1)})};
    }
    indices.back() = confined(fields_, indices.back(), extents.back());
  }

  Name source = fields_.cast(name_of(tensor), tensor->dtype, carrier_of(tensor->dtype));
  if (std::ranges::count(margins, 1) > 0) source = writer.add("Pad", {source, writer.integers(margins)});
  const std::vector<Group> groups = groups_of(indices);
  if (groups.size() < indices.size()) source = merge_dimensions(fields_, source, groups, extents);

  Layout layout;
  for (auto position = std::ssize(groups); position-- > 0;) {
    const Ints& dimensions = groups[position].dimensions;
    const int64_t first = dimensions[0];
    std::optional<Layout> part;
    if (dimensions.size() == 1 && extents[first].known == 1) {
      part = {kUnit};
    } else if (dimensions.size() == 1 && safe[first]) {
      part = slice(source, position, e[first], tensor->shape[first]);
    }
    if (!part) {
      const Field at = position_in(fields_, dimensions, indices, extents);
      source = writer.add("Gather", {source, at.name}, {{"axis", position}});
      part = at.layout;
    }
    layout.insert(layout.begin(), part->begin(), part->end());
  }
  return {source, tensor->dtype, layout};
}

Name Translator::translate(const ir::Scatter& scatter) {
  const SubgraphFrame scope(*this);
  Writer& writer = fields_.writer;
  const DType type = scatter.base->dtype;
  const Domain domain = open(scatter.axes);
  const auto flat = [&](const Name& tensor) { return writer.add("Reshape", {tensor, writer.integers({-1})}); };
  const auto axis_along = [&](const Name& vector) { return Layout{fields_.new_axis({writer.add("Size", {vector})})}; };

  Ints dimensions;
  std::vector<Field> indices;
  std::vector<Size> extents;
  for (int64_t dimension = 0; dimension < scatter.base->rank(); ++dimension) {
    dimensions.push_back(dimension);
    indices.push_back(value(scatter.indices[dimension]));
    extents.push_back(extent_of(scatter.base, dimension));
  }
  Name positions = flat(fields_.expanded(position_in(fields_, dimensions, indices, extents), domain.axes));
  Name updates = flat(fields_.expanded(value(scatter.update), domain.axes));
  if (domain.inside) {
    const Name inside = flat(fields_.expanded(*domain.inside, domain.axes));
    for (Name* vector : {&positions, &updates}) *vector = writer.add("Compress", {*vector, inside});
  }

  const Name base = flat(fields_.cast(name_of(scatter.base), type, carrier_of(type)));
  const Layout points = axis_along(positions);
  const Field result = scatter_flat(fields_, {base, type, axis_along(base)}, {positions, i64, points},
                                    {updates, type, points}, scatter.combine);
  const Name shaped = writer.add("Reshape", {result.name, fields_.list(extents)}, {{"allowzero", int64_t{1}}});
  return fields_.cast(shaped, carrier_of(type), type);
}

}  // namespace tdsl::onnx_export
