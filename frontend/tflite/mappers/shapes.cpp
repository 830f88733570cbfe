// Operators that move elements.
#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

using file::Operator;
using enum Mapper::Integers;

/// Every shape is stored in the file, so a node that only changes one needs nothing else.
Term reshaped(const Node& node, const Term& x) { return node.call("reshape", {x, node.output().shape}); }
Term reshape(const Node& node) { return reshaped(node, node[0]); }

Term concat(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Concat);
  if (o.activation() != 0) refuse("a fused activation is not supported");
  return node.call("concat", {node.operands(), o.axis()});
}

Term padded(const Node& node, const Options& how) {
  const Term all = node.builder.slice();
  return node.call("pad", {node[0], node[1](all, 0), node[1](all, 1)}, how);
}

Term pad(const Node& node) {
  const Term zero = node.input(0).is_quantized() ? Term(node.input(0).zero()) : Term();
  return padded(node, {{"value", node.has(2) ? sole(node[2]) : zero}});
}

Term mirror_pad(const Node& node) {
  return padded(node, {{"mode", node.options(&Operator::options_as_MirrorPad).value() == 0 ? "reflect" : "symmetric"}});
}

Term strided_slice(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Slice);
  if (o.ellipsis_mask() != 0 || o.new_axis_mask() != 0) refuse("an ellipsis or a new axis is not supported");
  const Ints begins = node.ints(1);
  const Ints ends = node.ints(2);
  const Ints steps = node.ints(3);
  if (begins.size() > 31 || ends.size() != begins.size() || steps.size() != begins.size()) refuse("its lists differ");
  Terms slices;
  for (size_t i = 0; i < begins.size(); ++i) {
    const auto has = [&](int mask) { return (mask >> i & 1) != 0; };
    const Term end = has(o.end_mask()) ? Term() : Term(ends[i] + (o.offset() ? begins[i] : 0));
    const Term begin = has(o.begin_mask()) ? Term() : Term(begins[i]);
    slices.push_back(
        has(o.shrink_mask())
            ? Term(begin.is_none() ? 0 : position_of(begins[i], static_cast<int>(node.input(0).shape.at(i))))
            : node.builder.slice(begin, end, steps[i]));
  }
  return node[0].at(slices);
}

Term slice(const Node& node) {
  const Term begins = node.cast(i64, node[1]);
  return node.call("strided_slice", {node[0], begins, begins + node.output().shape});
}

Term split(const Node& node, size_t tensor, size_t axis) {
  const int along = position_of(node.ints(axis).at(0), node[tensor].rank());
  Ints sizes;
  for (const Tensor* part : node.outputs) sizes.push_back(part->shape.at(along));
  return node.call("split", {node[tensor]}, {{"axis", along}, {"sizes", sizes}});
}

Term unpack(const Node& node) {
  const int along = node.options(&Operator::options_as_Unpack).axis();
  Terms parts;
  for (size_t i = 0; i < node.outputs.size(); ++i) parts.push_back(node.call("take", {node[0], i, along}));
  return node.builder.tuple(parts);
}

Term gather(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Gather);
  if (o.batch_axes() != 0) refuse("batch axes are not supported");
  return node.call("take", {node[0], node[1], o.axis()});
}

Term arg(const Node& node, const char* name) {
  return node.cast(node.output().type, reshaped(node, node.call(name, {node[0]}, {{"axis", node.ints(1).at(0)}})));
}

Term resized(const Node& node, const Options& how) {
  return node.call("resize", {node[0]}, with(how, {{"size", node.ints(1)}, {"axes", {1, 2}}}));
}

/// Along one axis, with places and weights that have ten bits of fraction.
Term blended(const Node& node, const Term& x, int axis, const file::Bilinear& o) {
  constexpr int64_t kOne = 1 << 10;
  const int64_t from = node.input(0).shape.at(axis);
  const int64_t to = node.output().shape.at(axis);
  const int64_t ends = o.align_corners() && to > 1 ? 1 : 0;
  const int64_t step = (kOne * (from - ends) + (to - ends) / 2) / std::max<int64_t>(to - ends, 1);
  const Term place = node.call("arange", {to}) * step + (o.half_pixel() ? step / 2 - kOne / 2 : 0);
  const Term low = node.call("clamp", {place / kOne, 0, from - 1});
  const Term high = node.call("clamp", {(place + kOne - 1) / kOne, 0, from - 1});
  const Term share =
      node.call("reshape", {node.cast(x.dtype(), place - low * kOne), axis == 1 ? Ints{to, 1, 1} : Ints{to, 1}});
  const Term first = node.call("take", {x, low, axis}) * (kOne - share);
  return first + node.call("take", {x, high, axis}) * share;
}

Term updated(const Node& node) {
  const Ints& whole = node.input(0).shape;
  const Ints& part = node.input(1).shape;
  if (part.size() != whole.size()) refuse("its tensors differ in rank");
  return node.builder.scatter(Terms(part.begin(), part.end()), node[0], [&](const Terms& i) {
    Terms place;
    for (size_t axis = 0; axis < whole.size(); ++axis)
      place.push_back(i[axis] + node.call("clamp", {node.cast(i64, node[2](axis)), 0, whole[axis] - part[axis]}));
    return Builder::Update{place, node[1].at(i)};
  });
}

Term broadcast_shape(const Node& node) {
  const auto longest = [&](size_t i) {
    return node.call("pad", {node[i], node.output().shape.at(0) - node.input(i).shape.at(0), 0, 1});
  };
  const Term first = longest(0);
  return node.builder.select(first == 1, longest(1), first);
}

Term embedding(const Node& node) {
  return node.call("take", {is_float(node.output().type) ? node.real(1) : node[1], node[0], 0});
}

Term bilinear(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Bilinear);
  if (node.input(0).is_quantized()) {
    const Term x = node.cast(node.output().type == i8 ? i32 : i64, node[0]);
    const Term sums = blended(node, blended(node, x, 1, o), 2, o);
    return node.cast(node.output().type, (sums + (1 << 19) - node.cast(x.dtype(), sums < 0)) >> 20);
  }
  const char* coordinates = o.align_corners() ? "align_corners" : o.half_pixel() ? "half_pixel" : "asymmetric";
  return resized(node, {{"mode", "linear"}, {"coordinates", coordinates}});
}

Term nearest(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Nearest);
  const char* coordinates = o.align_corners() ? "align_corners"
                            : o.half_pixel()  ? "tf_half_pixel_for_nn"
                                              : "asymmetric";
  return resized(node, {{"coordinates", coordinates}, {"rounding", o.align_corners() ? "round_prefer_ceil" : "floor"}});
}

}  // namespace

Mappers shape_mappers() {
  return {
      {"RESHAPE", reshape, Moved},
      {"SQUEEZE", reshape, Moved},
      {"EXPAND_DIMS", reshape, Moved},
      {"BROADCAST_TO", [](const Node& n) { return n.call("broadcast_to", {n[0], n.output().shape}); }, Moved},
      {"SHAPE", [](const Node& n) { return n.cast(n.output().type, n.input(0).shape); }, Computed},
      {"TRANSPOSE", [](const Node& n) { return n.call("transpose", {n[0], n.ints(1)}); }, Moved},
      {"REVERSE_V2", [](const Node& n) { return n.call("flip", {n[0], n.ints(1)}); }, Moved},
      {"CONCATENATION", concat, Moved},
      {"PACK",
       [](const Node& n) { return n.call("stack", {n.operands(), n.options(&Operator::options_as_Pack).axis()}); },
       Moved},
      {"UNPACK", unpack, Moved},
      {"SPLIT", [](const Node& n) { return split(n, 1, 0); }, Moved},
      {"SPLIT_V", [](const Node& n) { return split(n, 0, 2); }, Moved},
      {"PAD", pad, Moved},
      {"PADV2", pad, Moved},
      {"MIRROR_PAD", mirror_pad, Moved},
      {"SLICE", slice, Moved},
      {"STRIDED_SLICE", strided_slice, Moved},
      {"GATHER", gather, Moved},
      {"GATHER_ND", [](const Node& n) { return n.call("gather_nd", {n[0], n[1]}); }, Moved},
      {"ARG_MAX", [](const Node& n) { return arg(n, "argmax"); }, Computed},
      {"ARG_MIN", [](const Node& n) { return arg(n, "argmin"); }, Computed},
      {"EMBEDDING_LOOKUP", embedding, Moved},
      {"DYNAMIC_UPDATE_SLICE", updated, Moved},
      {"BROADCAST_ARGS", broadcast_shape},
      {"FILL", [](const Node& n) { return n.call("broadcast_to", {sole(n[1]), n.output().shape}); }, Moved},
      {"ZEROS_LIKE", [](const Node& n) { return n.call("zeros", {n.output().shape, n.output().type}); }, Computed},
      {"RESIZE_BILINEAR", bilinear, Moved},
      {"RESIZE_NEAREST_NEIGHBOR", nearest, Moved},
  };
}

}  // namespace tdsl::tflite
