// Constants, shapes, and operators that rearrange a tensor.
#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

Term constant(Node& node) {
  const std::string name = node.wants(0) ? node.source().outputs[0] : "";
  for (const char* attribute : {"value", "sparse_value"}) {
    if (!node.has(attribute)) continue;
    node.gives(node.get<StoredTensor>(attribute).meaning);
    return node.builder().constant(name, node.tensor(attribute));
  }
  if (node.has("value_int")) return node.cast(i64, node.get<int64_t>("value_int"));
  if (node.has("value_ints")) return node.cast(i64, node.get<Ints>("value_ints"));
  if (node.has("value_float")) return node.cast(f32, node.get<double>("value_float"));
  if (node.has("value_floats")) return node.cast(f32, node.get<Reals>("value_floats"));
  refuse("it holds no numbers");
}

Term constant_of_shape(Node& node) {
  const Array value = node.has("value") ? node.tensor("value") : Array(f32, {});
  if (value.size() != 1) refuse("its value has {} elements", value.size());
  return node.call("full", {node.plain(0), node.builder().constant("value", value.reshaped({}))});
}

Term eye_like(Node& node) {
  const Term x = node[0];
  if (x.rank() != 2) throw Error("its input must be a matrix");
  const DType type = node.has("dtype") ? element_type(node.get<int64_t>("dtype")) : x.dtype();
  return node.call("eye", {x.extent(0), x.extent(1), node.integer("k", 0), type});
}

Term range(Node& node) {
  node.ignore({"stash_type"});
  const DType type = node[0].dtype();
  const auto bound = [&](size_t input) {
    return sole(is_integer(type) && node.has(input) ? node.plain(input) : node[input]);
  };
  return node.cast(type, node.call("arange", {bound(0), bound(1), bound(2)}));
}

Term shape(Node& node) {
  const Terms extents = (node.meaning(0).type != nullptr ? node.carried(0) : node[0]).shape();
  const auto place = [&](std::string_view attribute, int64_t otherwise) {
    const int64_t given = node.integer(attribute, otherwise);
    return std::clamp<int64_t>(given < 0 ? given + std::ssize(extents) : given, 0, std::ssize(extents));
  };
  const int64_t start = place("start", 0);
  const Terms part(extents.begin() + start, extents.begin() + std::max(start, place("end", INT64_MAX)));
  for (const Term& extent : part) node.scope().learn(extent);
  return node.cast(i64, part);
}

Term size(Node& node) {
  const Term count = product(node[0].shape(), 0, node[0].rank());
  node.scope().learn(count);
  return node.cast(i64, count);
}

Term reshape(Node& node) {
  const Term x = node[0];
  const bool copies_zeros = !node.flag("allowzero");
  if (!node.is_literal(1)) return node.call("reshape", {x, node[1]}, {{"copy_zeros", copies_zeros}});
  const Terms extents = node.plain(1).items();
  return copies_zeros ? reshape_copying_zeros(node.builder(), x, extents) : node.call("reshape", {x, extents});
}

Term flatten(Node& node) {
  const Term x = node[0];
  const int cut = node.integer("axis", 1) == x.rank() ? x.rank() : node.axis(1, x.rank());
  return node.call("reshape", {x, {product(x.shape(), 0, cut), product(x.shape(), cut, x.rank())}});
}

Term squeeze(Node& node) {
  // Each fork doubles the rest of the graph.
  constexpr int kMaxForks = 3;
  Term x = node[0];
  const Term axes = node.list("axes", 13, 1);
  if (!axes.is_none() && known_size(axes) != 0) return node.call("squeeze", {x, axes});
  Ints ones;
  for (int a = 0; a < x.rank(); ++a) {
    const Term is_one = node[0].extent(a) == 1;
    const std::optional<bool> verdict = provably(!is_one.value()) ? false : node.scope().verdict(node.source(), is_one);
    if (!verdict && node.scope().fork_depth() < kMaxForks) throw RanksDiffer(node.source(), is_one);
    if (!verdict)
      x = node.builder().require(x, !is_one, "a Squeeze without axes met an open extent of 1; fix it with --shape");
    if (verdict == true) ones.push_back(a);
  }
  return ones.empty() ? x : node.call("squeeze", {x, ones});
}

Terms split(Node& node) {
  const Term x = node[0];
  const int a = node.axis(0, x.rank());
  const auto count = std::ssize(node.source().outputs);
  Term sizes = node.list("split", 13, 1);
  if (!sizes.is_none() && known_size(sizes) == 0) sizes = {};
  if (node.integer("num_outputs", count) != count) refuse("'num_outputs' is not the number of its outputs");
  if (sizes.is_none() && node.version() >= 18 && !provably(x.extent(a).value() % count == 0)) {
    const Term most = (x.extent(a) + (count - 1)) / count;
    sizes = replaced(Terms(count, most), static_cast<int>(count - 1), x.extent(a) - most * (count - 1));
  }
  return node.call("split", {x, sizes.is_none() ? Term(count) : Term()}, {{"axis", a}, {"sizes", sizes}}).items();
}

/// One part of `x[start:stop:step]`, left out where that means the same.
Term unless(Value is_implied, const Term& part) { return provably(is_implied) ? Term() : part; }

/// Going backwards from before the first element, ONNX starts at that element, where NumPy takes nothing.
Term clamped_starts(Node& node, const Term& starts, const Term& axes, const Term& steps) {
  const std::optional<Ints> strides = steps.is_none() ? Ints() : known_ints(steps);
  if (strides && std::ranges::all_of(*strides, [](int64_t stride) { return stride > 0; })) return starts;
  const Term x = node[0];
  Terms firsts = starts.items();
  const Terms named = axes.is_none() ? Terms() : axes.items();
  for (size_t i = 0; i < firsts.size(); ++i) {
    if (provably(firsts[i].value() >= -1)) continue;
    const Term axis = i < named.size() ? named[i] : Term(i);
    const std::optional<int64_t> known = axis.value().as_int();
    const Term extent =
        known ? x.extent(position_of(*known, x.rank())) : node.call("take", {node.cast(i64, x.shape()), axis, 0});
    firsts[i] =
        node.call("max", {firsts[i], firsts[i].value().is_untyped() ? -extent : node.cast(firsts[i].dtype(), -extent)});
  }
  return firsts;
}

Term slice(Node& node) {
  constexpr int64_t kEnd = int64_t{1} << 48;
  const Term x = node[0];
  const Term starts = node.list("starts", 10, 1);
  const Term stops = node.list("ends", 10, 2);
  const Term axes = node.list("axes", 10, 3);
  const Term steps = node.plain(4);
  // The general form checks everything. Where the bounds are literals, the language's own reads better.
  Term general = node.call("strided_slice", {x, clamped_starts(node, starts, axes, steps), stops},
                           {{"axes", axes}, {"step", steps}});
  const auto is_list = [](const Term& term) { return term.value().kind() == Value::Kind::List; };
  const size_t count = starts.items().size();
  const std::optional<Ints> strides = steps.is_none() ? Ints(count, 1) : known_ints(steps);
  const std::optional<Ints> named = axes.is_none() ? Ints() : known_ints(axes);
  if (!is_list(starts) || !is_list(stops) || !strides || !named || strides->size() != count) return general;
  if (count == 0 || std::ranges::any_of(*strides, [](int64_t stride) { return stride < 0 || stride > kEnd; }))
    return general;

  Terms indices(x.rank(), node.builder().slice());
  bool is_whole = true;
  for (size_t i = 0; i < count; ++i) {
    const int a = position_of(axes.is_none() ? static_cast<int64_t>(i) : named->at(i), x.rank());
    const Term first = starts.items()[i];
    const Term last = stops.items()[i];
    const Term start = unless(first.value() == 0, first);
    const Term stop = unless(last.value() >= kEnd || last.value() >= x.value().extent(a), last);
    const Term step = unless((*strides)[i] == 1, (*strides)[i]);
    indices[a] = node.builder().slice(start, stop, step);
    is_whole = is_whole && start.is_none() && stop.is_none() && step.is_none();
  }
  return is_whole ? x : x.at(indices);
}

Term pad(Node& node) {
  const Term x = node[0];
  const Term pads = node.list("pads", 11, 1);
  if (pads.is_none()) refuse("its pads are missing");
  const Terms margins = pads.items();
  const auto middle = margins.begin() + std::ssize(margins) / 2;
  const bool has_value = node.has(2) && known_size(node[2]) != 0;
  const Term value = node.version() < 11 ? node.term<double>("value") : has_value ? sole(node.plain(2)) : Term();
  return node.call("pad", {x},
                   {{"before", Terms(margins.begin(), middle)},
                    {"after", Terms(middle, margins.end())},
                    {"value", value},
                    {"mode", node.get<std::string>("mode", "constant")},
                    {"axes", node.plain(3)}});
}

}  // namespace

Mappers shape_mappers() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"Range", range},
      {"Shape", shape},
      {"Size", size},
      moving({"Reshape", reshape}),
      moving({"Flatten", flatten}),
      moving({"Squeeze", squeeze}),
      moving({"Unsqueeze", [](Node& node) { return node.call("unsqueeze", {node[0], node.list("axes", 13, 1)}); }}),
      moving({"Transpose", [](Node& node) { return node.call("transpose", {node[0], node.term<Ints>("perm")}); }}),
      moving({"Expand", [](Node& node) { return node.call("expand", {node[0], node.plain(1)}); }}),
      moving({"Tile", [](Node& node) { return node.call("tile", {node[0], node.plain(1)}); }}),
      moving(
          {"Concat", [](Node& node) { return node.call("concat", {Term(node.inputs()), node.get<int64_t>("axis")}); }}),
      {"Split", split},
      moving({"Slice", slice}),
      {"Pad", pad},
      {"CenterCropPad",
       [](Node& node) { return node.call("center_crop_pad", {node[0], node.plain(1), node.term<Ints>("axes")}); }},
      {"Trilu",
       [](Node& node) { return node.call(node.flag("upper", true) ? "triu" : "tril", {node[0], node.plain(1)}); }},
      {"ReverseSequence",
       [](Node& node) {
         return node.call("reverse_sequence",
                          {node[0], node[1], node.integer("time_axis", 0), node.integer("batch_axis", 1)});
       }},
      {"DepthToSpace",
       [](Node& node) {
         return node.call("depth_to_space", {node[0], node.get<int64_t>("blocksize"), node.term<std::string>("mode")});
       }},
      {"SpaceToDepth",
       [](Node& node) {
         return node.call("space_to_depth", {node[0], node.get<int64_t>("blocksize"), node.term<std::string>("mode")});
       }},
  };
}

}  // namespace tdsl::onnx
