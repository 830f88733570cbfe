// Cutting, joining and padding.
#include <algorithm>

#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

/// One part of `x[start:stop:step]`, left out where that means the same.
Term unless(Value is_implied, const Term& part) { return provably(is_implied) ? Term() : part; }

/// The subscript that the operator's axes, starts, ends and steps spell.
Terms slices_of(Node& node, const Term& x) {
  const Ints axes = node.integers("axes");
  const Terms starts = node.numbers("StartsTensorList|StartsTensor|starts");
  const Terms ends = node.numbers("EndsTensorList|EndsTensor|ends");
  const Ints steps =
      node.integers("StridesTensorList|StridesTensor|strides|StepsTensorList|steps", Ints(axes.size(), 1));
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    refuse("it has {} starts, {} ends and {} steps for {} axes", starts.size(), ends.size(), steps.size(), axes.size());
  }
  const Ints dropped = node.integers("decrease_axis|decrease_axes");
  Terms slices(x.rank(), node.builder().slice());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int a = position_of(axes[i], x.rank());
    const Value stop = ends[i].value();
    // `x[-1]` is written as from -1 to 0. Exporters say "to the end" with the greatest 32-bit number.
    const bool is_last = std::ranges::count(dropped, axes[i]) != 0 && provably(starts[i].value() == -1);
    const Term start = unless(steps[i] > 0 && starts[i].value() == 0, starts[i]);
    // Going backwards, the older formats say "to the beginning" with -1.
    const Value is_open =
        steps[i] > 0 ? is_last || stop >= INT32_MAX || stop >= x.value().extent(a) : !is_pir(node) && stop == -1;
    const Term end = unless(is_open, ends[i]);
    slices[a] = node.builder().slice(start, end, unless(steps[i] == 1, steps[i]));
  }
  return slices;
}

/// Python's `list[i]`.
Term member_of(Node& node, const Term& array) {
  const bool gives_one = is_pir(node) ? node.op().type.ends_with("_dense") : node.has("decrease_axis");
  if (!gives_one) refuse("of an array of tensors, only single members can be taken");
  const Terms members = array.items();
  return members[position_of(node.integer("StartsTensorList|StartsTensor|starts", 0),
                             static_cast<int>(members.size()))];
}

Term slice(Node& node) {
  const Term x = node["Input"];
  if (!is_tensor(x)) {
    node.ignore("EndsTensorList|EndsTensor");
    return member_of(node, x);
  }
  const Term part = x.at(slices_of(node, x));
  const Ints dropped = node.integers("decrease_axis");
  return dropped.empty() ? part : node.call("squeeze", {part, dropped});
}

/// `x[slices] = value`.
Term set_value(Node& node) {
  const Term x = node["Input"];
  const Terms slices = slices_of(node, x);
  Terms places;
  Terms extents;
  for (int a = 0; a < x.rank(); ++a) {
    places.push_back(node.call("arange", {x.extent(a)})(slices[a]));
    extents.push_back(places.back().extent(0));
  }

  Term value = node.optional("ValueTensor");
  if (value.is_none()) {
    const Terms numbers = node.numbers("values|fp32_values|fp64_values|int32_values|int64_values|bool_values");
    value = node.call("reshape", {node.cast(x.dtype(), numbers), node.integers("shape")});
  }
  // The value broadcasts to the slice as Python saw it: without the axes that were indexed, and with new ones.
  Terms seen = extents;
  Ints dropped = node.integers("decrease_axes");
  std::ranges::sort(dropped, std::greater<>());
  for (const int64_t a : dropped) seen.erase(seen.begin() + position_of(a, static_cast<int>(seen.size())));
  for (const int64_t a : node.integers("none_axes")) {
    const int64_t place = a - std::ranges::count_if(dropped, [a](int64_t gone) { return gone < a; });
    seen.insert(seen.begin() + std::clamp<int64_t>(place, 0, std::ssize(seen)), 1);
  }
  while (value.rank() > std::ssize(seen)) seen.insert(seen.begin(), 1);
  const Term updates = node.call("reshape", {node.call("broadcast_to", {node.cast(x.dtype(), value), seen}), extents});
  return node.builder().scatter(extents, x, [&](const Terms& i) {
    Terms index;
    for (size_t a = 0; a < i.size(); ++a) index.push_back(places[a](i[a]));
    return Builder::Update{index, updates.at(i)};
  });
}

Term concat(Node& node) { return node.call("concat", {Term(node.inputs("X")), node.integer("AxisTensor|axis", 0)}); }

/// One section may be -1, for what the others leave.
Term split(Node& node) {
  const Term x = node["X"];
  const int axis = axis_of(node, "AxisTensor|axis", 0, x.rank());
  Terms sizes = node.numbers("SectionsTensorList|sections");
  if (sizes.empty()) return node.call("split", {x, node.integer("num", 1), axis});
  const auto rest = std::ranges::find_if(sizes, [](const Term& size) { return size.value().as_int() == -1; });
  if (rest != sizes.end()) {
    Term left = x.extent(axis) - 1;
    for (const Term& size : sizes) left = left - size;
    *rest = reduced(left);
  }
  return node.call("split", {x}, {{"axis", axis}, {"sizes", sizes}});
}

auto unstack(const char* slot) {
  return [slot](Node& node) {
    const Term x = node["X"];
    const int axis = position_of(node.integer("axis", 0), x.rank());
    Terms pieces;
    for (const Term& piece : node.call("split", {x, node.output_count(slot), axis}).items()) {
      pieces.push_back(node.call("squeeze", {piece, axis}));
    }
    return node.builder().tuple(pieces);
  };
}

/// `margins` holds both ends of each of `axes` in turn.
Term padded(Node& node, const Terms& margins, const Ints& axes) {
  if (margins.size() != 2 * axes.size()) refuse("it has {} paddings for {} axes", margins.size(), axes.size());
  Terms before;
  Terms after;
  for (size_t i = 0; i < margins.size(); ++i) (i % 2 == 0 ? before : after).push_back(margins[i]);
  std::string mode = choice(node, "mode", {"constant", "reflect", "edge", "replicate", "circular"});
  mode = mode == "replicate" ? "edge" : mode == "circular" ? "wrap" : mode;
  const Term value = number_in(node, node["X"].dtype(), node.number("pad_value|value", 0.0));
  return node.call("pad", {node["X"], before, after, mode == "constant" ? value : Term(), mode, axes});
}

Term pad(Node& node) {
  Ints axes;
  for (int a = 0; a < node["X"].rank(); ++a) axes.push_back(a);
  return padded(node, node.numbers("paddings"), axes);
}

}  // namespace

Mappers slicing_mappers() {
  return {
      {"slice strided_slice(Input, starts, ends, strides)", slice},
      {"pd_op.slice_array_dense(Input, starts)", slice},
      {"set_value(Input, starts, ends, steps)", set_value},
      {"pd_op.set_value_with_tensor(Input, ValueTensor, starts, ends, steps)", set_value},
      {"concat(X, AxisTensor)", concat},
      {"stack(X) -> Y",
       [](Node& node) { return node.call("stack", {Term(node.inputs("X")), node.integer("axis", 0)}); }},
      {"split(X, sections, AxisTensor)", split},
      {"pd_op.split_with_num(X, AxisTensor)", split},
      {"unstack(X) -> Y", unstack("Y")},
      {"unbind(X)", unstack("Out")},
      {"pad(X, pad_value)", pad},
      {"pad2d(X)",
       [](Node& node) {
         return padded(node, node.numbers("Paddings|paddings"), is_channels_last(node) ? Ints{1, 2} : Ints{2, 3});
       }},
      {"pad3d(X, Paddings)",
       [](Node& node) {
         return padded(node, node.numbers("Paddings|paddings"), is_channels_last(node) ? Ints{3, 2, 1} : Ints{4, 3, 2});
       }},
  };
}

}  // namespace tdsl::paddle
