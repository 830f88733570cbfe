// Convolutions and pools.
#include <algorithm>
#include <cfloat>

#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

Ints per_axis(Node& node, std::string_view names, size_t rank, int64_t otherwise) {
  Ints list = node.integers(names, {otherwise});
  if (list.size() == 1) list.resize(rank, list[0]);
  if (list.size() != rank) refuse("its '{}' has {} members for {} spatial axes", names, list.size(), rank);
  for (const int64_t member : list) {
    if (member < otherwise || member > INT32_MAX) refuse("its '{}' cannot be {}", names, member);
  }
  return list;
}

Term unless_all(const Ints& list, int64_t usual) {
  return std::ranges::count(list, usual) == std::ssize(list) ? Term() : Term(list);
}

Term at_least_zero(Node& node, const Term& whole) { return reduced(node.call("max", {whole, 0})); }

/// How a window slides over the spatial axes of an image.
struct Sliding {
  Sliding(Node& node, const Term& x, const Terms& kernel_extents)
      : channels_last(is_channels_last(node)),
        input(spatial_extents(x, channels_last)),
        kernel(kernel_extents),
        strides(per_axis(node, "strides", input.size(), 1)),
        dilations(per_axis(node, "dilations", input.size(), 1)),
        before(input.size(), 0),
        after(input.size(), 0) {
    if (kernel.size() != input.size()) refuse("its window has {} axes, and its input {}", kernel.size(), input.size());
    for (const Term& extent : kernel) {
      const int64_t known = extent.value().as_int().value_or(1);
      if (known < 1 || known > INT32_MAX) refuse("its window cannot have an extent of {}", known);
    }
    const std::string algorithm = choice(node, "padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
    if (algorithm == "EXPLICIT") read_margins(node);
    if (algorithm != "SAME") return;
    dilations.assign(input.size(), 1);
    for (size_t a = 0; a < input.size(); ++a) {
      const Term total = at_least_zero(node, kernel[a] - 1 - (input[a] + (strides[a] - 1)) % strides[a]);
      before[a] = reduced(total / 2);
      after[a] = reduced(total - total / 2);
    }
  }

  /// One for each axis, or each axis's two ends side by side.
  void read_margins(Node& node) {
    const bool has_ends = node.integers("paddings").size() == 2 * input.size();
    const Ints margins = per_axis(node, "paddings", input.size() * (has_ends ? 2 : 1), 0);
    for (size_t a = 0; a < input.size(); ++a) {
      before[a] = margins[has_ends ? 2 * a : a];
      after[a] = margins[has_ends ? 2 * a + 1 : a];
    }
  }

  Term pad() const {
    Terms margins = before;
    const auto same = [](const Term& a, const Term& b) { return provably(a.value() == b.value()); };
    if (!std::ranges::equal(before, after, same)) margins.insert(margins.end(), after.begin(), after.end());
    return std::ranges::all_of(margins, [&](const Term& margin) { return same(margin, 0); }) ? Term() : Term(margins);
  }
  Term layout() const { return channels_last ? "NHWC" : "NCHW"; }
  Options convolution(Node& node) const {
    return {{"stride", unless_all(strides, 1)},
            {"pad", pad()},
            {"dilation", unless_all(dilations, 1)},
            {"groups", node.integer("groups", 1)}};
  }

  bool channels_last;
  Terms input;
  Terms kernel;
  Ints strides;
  Ints dilations;
  Terms before;
  Terms after;
};

Term convolve(Node& node) {
  const Term x = node["Input"];
  const Term w = node["Filter"];
  const Sliding sliding(node, x, spatial_extents(w, false));
  return node.call(by_rank("conv", x), {x, w}, with(sliding.convolution(node), {{"layout", sliding.layout()}}));
}

Term convolve_transposed(Node& node) {
  const Term x = node["Input"];
  const Term w = node["Filter"];
  const Sliding s(node, x, spatial_extents(w, false));
  const Ints padding = per_axis(node, "output_padding", s.input.size(), 0);
  Terms extra(padding.begin(), padding.end());
  const Terms size = node.numbers("output_size");
  if (!size.empty() && size.size() != extra.size()) refuse("its 'output_size' has {} members", size.size());
  for (size_t a = 0; a < size.size(); ++a) {
    const Term covered = (s.input[a] - 1) * s.strides[a] + (s.kernel[a] - 1) * s.dilations[a] + 1;
    extra[a] = reduced(size[a] - (covered - s.before[a] - s.after[a]));
  }
  const Term output_pad = size.empty() ? unless_all(padding, 0) : Term(extra);
  return node.call("conv_transpose", {x, w},
                   with(s.convolution(node), {{"layout", s.layout()}, {"output_pad", output_pad}}));
}

Term convolve_deformed(Node& node) {
  const Term x = node["Input"];
  const Term w = node["Filter"];
  const Sliding sliding(node, x, spatial_extents(w, false));
  return node.call("deform_conv", {x, w, node["Offset"], node.optional("Mask")},
                   with(sliding.convolution(node), {{"offset_groups", node.integer("deformable_groups", 1)}}));
}

/// How far the last window reaches past the trailing margin. Paddle's count of windows truncates towards zero, so one
/// that is a little too large for its input still gives a result.
Term overhang(Node& node, const Sliding& s, size_t a) {
  const int64_t slack = node.flag("ceil_mode") ? s.strides[a] - 1 : 0;
  const Term room = s.input[a] + s.before[a] + s.after[a] - s.kernel[a];
  if (const std::optional<int64_t> known = room.value().as_int()) {
    const int64_t steps = (*known + slack) / s.strides[a];
    return steps < 0 ? 0 : std::max<int64_t>(steps * s.strides[a] - *known, 0);
  }
  const Term shortfall = -(room + slack);
  if (s.strides[a] == 1 || provably(shortfall.value() + s.input[a].value() <= 1)) return slack;
  return node.call("clamp", {shortfall, 0, s.strides[a] - 1}) + slack;
}

Ints spatial_axes(const Term& x, bool channels_last) {
  Ints axes;
  for (int a = 2; a < x.rank(); ++a) axes.push_back(channels_last ? a - 1 : a);
  return axes;
}

Term pool_adaptively(Node& node, const Term& x, bool is_max) {
  const bool channels_last = is_channels_last(node);
  const Terms size = node.numbers("ksize|kernel_size");
  const auto is_one = [](const Term& extent) { return extent.value().as_int() == 1; };
  if (node.flag("global_pooling") || std::ranges::all_of(size, is_one)) {
    return node.call(is_max ? "max" : "mean", {x}, {{"axis", spatial_axes(x, channels_last)}, {"keepdims", true}});
  }
  // Paddle's layers never write this, and its kernel takes the size for a window's.
  if (is_max && node.has("pooling_type")) refuse("an adaptive maximum must be a max_pool2d_with_index");
  return node.call(is_max ? "adaptive_max_pool" : "adaptive_avg_pool", {x, size, channels_last ? "NHWC" : "NCHW"});
}

bool is_adaptive(Node& node) { return node.flag("global_pooling") || node.flag("adaptive"); }

Term pool_windows(Node& node, Term x, std::string_view name, bool count_pad) {
  Sliding s(node, x, node.numbers("ksize|kernel_size"));
  if (!unless_all(s.dilations, 1).is_none()) refuse("dilated pools are not supported");
  Terms counted;
  Terms beyond;
  bool may_be_empty = false;
  for (size_t a = 0; a < s.input.size(); ++a) {
    s.after[a] = reduced(s.after[a] + overhang(node, s, a));
    may_be_empty = may_be_empty || !provably(s.after[a].value() < s.kernel[a].value());
    // Paddle counts no more of the trailing margin than the leading one has.
    counted.push_back(reduced(node.call("min", {s.before[a], s.after[a]})));
    beyond.push_back(reduced(s.after[a] - counted[a]));
  }
  if (count_pad && !std::ranges::all_of(beyond, [](const Term& whole) { return whole.value().as_int() == 0; })) {
    x = node.call("pad", {x, s.before, counted}, {{"axes", spatial_axes(x, s.channels_last)}});
    s.before = Terms(s.input.size(), 0);
    s.after = beyond;
    count_pad = false;
  }
  Options options = {{"kernel", s.kernel}, {"stride", s.strides}, {"pad", s.pad()}};
  if (s.channels_last) options.push_back({"layout", s.layout()});
  if (count_pad) options.push_back({"count_pad", true});
  const Term y = node.call(name, {x}, options);
  // Paddle's search for the greatest starts from the least `f32`.
  const bool may_be_infinite = may_be_empty && name.starts_with("max") && is_float(y.dtype());
  return may_be_infinite ? node.call("max", {y, -FLT_MAX}) : y;
}

Term pool(Node& node) {
  const Term x = node["X"];
  const bool is_max = choice(node, "pooling_type", {"max", "avg"}) == "max";
  if (is_adaptive(node)) return pool_adaptively(node, x, is_max);
  return pool_windows(node, x, by_rank(is_max ? "max_pool" : "avg_pool", x), !is_max && !node.flag("exclusive", true));
}

/// An index is a place in its own channel's image.
Terms pool_with_index(Node& node) {
  const Term x = node["X"];
  const bool wants_indices = node.output_count("Mask") != 0;
  if (is_adaptive(node)) {
    if (wants_indices) refuse("the indices of an adaptive or global pool are not supported");
    return Terms(1, pool_adaptively(node, x, true));
  }
  const Term y = pool_windows(node, x, "max_pool", false);
  if (!wants_indices) return Terms(1, y);
  const Term places = pool_windows(node, x, "max_pool_indices", false);
  return {y, node.cast(i32, places % product(x.shape(), 2, x.rank()))};
}

}  // namespace

Mappers window_mappers() {
  return {
      {"conv2d conv3d depthwise_conv2d(Input, Filter) -> Output", convolve},
      {"conv2d_transpose conv3d_transpose depthwise_conv2d_transpose(Input, Filter, output_size) -> Output",
       convolve_transposed},
      {"deformable_conv deformable_conv_v1(Input, Offset, Filter, Mask) -> Output", convolve_deformed},
      {"pool2d pool3d(X, ksize)", pool},
      {"max_pool2d_with_index max_pool3d_with_index(X) -> Out, Mask", pool_with_index},
  };
}

}  // namespace tdsl::paddle
