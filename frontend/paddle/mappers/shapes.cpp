// Shapes, and operators that rearrange a tensor.
#include <algorithm>

#include "frontend/paddle/scope.h"

namespace tdsl::paddle {
namespace {

auto shape_as(DType type) {
  return [type](Node& node) {
    const Terms extents = node["Input"].shape();
    for (const Term& extent : extents) node.step().scope.learn(extent);
    return node.cast(type, extents);
  };
}

Term size(Node& node) {
  const Term count = product(node["Input"].shape(), 0, node["Input"].rank());
  node.step().scope.learn(count);
  return node.cast(i64, count);
}

Term reshape(Node& node) {
  return reshape_copying_zeros(node.builder(), node["X"], node.numbers("ShapeTensor|Shape|shape"));
}

Term flatten_to_matrix(Node& node) {
  const Term x = node["X"];
  const int cut = node.integer("axis", 1) == x.rank() ? x.rank() : axis_of(node, "axis", 1, x.rank());
  return node.call("reshape", {x, {product(x.shape(), 0, cut), product(x.shape(), cut, x.rank())}});
}

Term flatten_range(Node& node) {
  const Term x = node["X"];
  if (x.rank() == 0) return node.call("reshape", {x, Terms{1}});
  return node.call("flatten", {x, node.integer("start_axis", 1), node.integer("stop_axis", 1)});
}

/// An axis whose extent is not 1 stays. An open one that is named must turn out to be 1.
Term squeeze(Node& node) {
  Term x = node["X"];
  Ints named = node.integers("axes|axis");
  for (int64_t& a : named) a = position_of(a, std::max(x.rank(), 1));
  Ints ones;
  Ints open;
  for (int a = 0; a < x.rank(); ++a) {
    const std::optional<int64_t> extent = x.value().extent(a).as_int();
    if ((named.empty() || std::ranges::count(named, a) != 0) && extent.value_or(1) == 1)
      (extent ? ones : open).push_back(a);
  }
  for (const int64_t a : open) {
    if (named.empty()) {
      x = node.builder().require(x, x.extent(static_cast<int>(a)) != 1,
                                 "a squeeze without axes met an open extent of 1; fix it with --shape");
    } else {
      ones.push_back(a);
    }
  }
  return ones.empty() ? x : node.call("squeeze", {x, ones});
}

/// The axes are added one after another.
Term unsqueeze(Node& node) {
  const Term x = node["X"];
  Ints places;
  for (const int64_t axis : node.integers("AxesTensorList|AxesTensor|axes")) {
    const int place = position_of(axis, x.rank() + static_cast<int>(places.size()) + 1);
    for (int64_t& earlier : places) earlier += earlier >= place ? 1 : 0;
    places.push_back(place);
  }
  return places.empty() ? x : node.call("unsqueeze", {x, places});
}

/// An extent of -1 keeps the one that `x` has.
Term broadcast(Node& node, const Term& x, Terms shape) {
  const int added = static_cast<int>(shape.size()) - x.rank();
  for (int a = 0; a < x.rank() && added >= 0; ++a) {
    Term& extent = shape[added + a];
    if (extent.value().as_int() == -1) extent = x.extent(a);
    if (!extent.value().is_untyped()) extent = node.builder().select(extent == -1, x.extent(a), extent);
  }
  return node.call("expand", {x, shape});
}

Term expand_as(Node& node) {
  return broadcast(node, node["X"], node.has("Y") ? node["Y"].shape() : node.numbers("target_shape"));
}

Term tile(Node& node) {
  const char* names = "RepeatTimes|repeat_times_tensor|repeat_times|ExpandTimes|expand_times_tensor|expand_times";
  return node.call("tile", {node["X"], node.numbers(names)});
}

Term roll(Node& node) {
  const Terms shifts = node.numbers("ShiftsTensor|shifts");
  const Ints axes = node.integers("axis");
  if (shifts.size() != std::max<size_t>(axes.size(), 1))
    refuse("it has {} shifts for {} axes", shifts.size(), axes.size());
  Term x = node["X"];
  if (axes.empty())
    return node.call("reshape", {node.call("roll", {node.call("flatten", {x}), shifts[0], 0}), x.shape()});
  for (size_t i = 0; i < axes.size(); ++i) x = node.call("roll", {x, shifts[i], axes[i]});
  return x;
}

Term repeat_interleave(Node& node) {
  return node.call("repeat", {node["X"], node.integer("Repeats|repeats", 1), node.integer("dim|axis", 0)});
}

auto pixels(const char* name, const char* factor) {
  return [=](Node& node) {
    return with_channels_first(node,
                               [&](const Term& x) { return node.call(name, {x, node.integer(factor, 1), "CRD"}); });
  };
}

Term shuffle_channels(Node& node) {
  const Term x = node["X"];
  const int channels = position_of(is_channels_last(node) ? -1 : 1, x.rank());
  const int64_t groups = node.integer("group|groups", 1);
  Terms shape = replaced(x.shape(), channels, reduced(x.extent(channels) / groups));
  shape.insert(shape.begin() + channels, groups);
  return node.call("reshape",
                   {node.call("moveaxis", {node.call("reshape", {x, shape}), channels, channels + 1}), x.shape()});
}

Term meshgrid(Node& node) {
  const Terms vectors = node.inputs("X");
  Terms shape;
  for (const Term& vector : vectors) shape.push_back(vector.rank() == 0 ? 1 : vector.extent(0));
  Terms grids;
  for (size_t a = 0; a < vectors.size(); ++a) {
    const Term& vector = vectors[a];
    grids.push_back(
        node.builder().compute(shape, [&](const Terms& i) { return vector.rank() == 0 ? vector : vector(i[a]); }));
  }
  return node.builder().tuple(grids);
}

Term triangle(Node& node, bool is_lower) {
  return node.call(is_lower ? "tril" : "triu", {node["X"], node.integer("diagonal", 0)});
}

}  // namespace

Mappers shape_mappers() {
  return {
      {"shape(Input)", shape_as(i32)},
      {"pd_op.shape64(Input)", shape_as(i64)},
      {"size pd_op.numel(Input)", size},
      {"reshape reshape2(X, Shape)", reshape},
      {"flatten flatten2(X)", flatten_to_matrix},
      {"flatten_contiguous_range pd_op.flatten(X)", flatten_range},
      {"squeeze squeeze2(X, axes)", squeeze},
      {"unsqueeze unsqueeze2(X, axes)", unsqueeze},
      {"transpose transpose2(X)",
       [](Node& node) { return node.call("transpose", {node["X"], node.integers("axis|perm")}); }},
      {"expand_v2 pd_op.expand(X, Shape)",
       [](Node& node) { return broadcast(node, node["X"], node.numbers("Shape|expand_shapes_tensor|shape")); }},
      {"expand_as_v2 pd_op.expand_as(X, Y)", expand_as},
      {"tile expand(X, RepeatTimes)", tile},
      {"flip reverse(X, axis)", [](Node& node) { return node.call("flip", {node["X"], node.integers("axis")}); }},
      {"roll(X, ShiftsTensor)", roll},
      {"repeat_interleave(X)", repeat_interleave},
      {"pixel_shuffle(X)", pixels("depth_to_space", "upscale_factor")},
      {"pixel_unshuffle(X)", pixels("space_to_depth", "downscale_factor")},
      {"shuffle_channel channel_shuffle(X)", shuffle_channels},
      {"meshgrid(X)", meshgrid},
      {"tril_triu(X)", [](Node& node) { return triangle(node, node.flag("lower")); }},
      {"tril(X)", [](Node& node) { return triangle(node, true); }},
      {"triu(X)", [](Node& node) { return triangle(node, false); }},
  };
}

}  // namespace tdsl::paddle
