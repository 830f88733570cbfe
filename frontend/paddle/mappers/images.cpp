// Resizing and sampling.
#include <algorithm>
#include <cmath>

#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

/// How one spatial axis is resized.
struct Stretch {
  int axis;
  Term input;
  Term output;
  /// Left out unless it, and not the ratio of the extents, spaces the samples.
  Term scale;
};

Term scaled_extent(Node& node, const Term& extent, const Term& scale) {
  const std::optional<double> known = node.cast(f64, scale).value().as_double();
  if (known && !(*known > 0 && *known < INT32_MAX)) refuse("its scale cannot be {}", *known);
  if (known && *known == std::floor(*known)) return reduced(extent * static_cast<int64_t>(*known));
  const Term wide = node.cast(f32, extent);
  return reduced(node.cast(i64, wide * node.cast(f32, scale)));
}

std::vector<Stretch> stretches_of(Node& node, const Term& x) {
  const bool channels_last = is_channels_last(node);
  const Terms input = spatial_extents(x, channels_last);
  const bool is_v2 = is_pir(node) || node.op().type.ends_with("_v2");
  Terms sizes = node.numbers("SizeTensor|OutSize");
  Terms scales = node.numbers("Scale|scale");
  if (!sizes.empty() || (!scales.empty() && provably(scales[0].value() <= 0))) scales.clear();
  if (scales.size() == 1) scales.resize(input.size(), scales[0]);
  if (sizes.empty() && scales.empty()) {
    const Names names = {"out_d", "out_h", "out_w"};
    for (size_t a = names.size() - std::min(input.size(), names.size()); a < names.size(); ++a) {
      sizes.push_back(node.number(names[a]));
    }
  }
  if (sizes.size() + scales.size() != input.size()) {
    refuse("it has {} sizes or scales for {} spatial axes", sizes.size() + scales.size(), input.size());
  }
  std::vector<Stretch> stretches;
  for (size_t a = 0; a < input.size(); ++a) {
    stretches.push_back({static_cast<int>(a) + (channels_last ? 1 : 2), input[a],
                         scales.empty() ? sizes[a] : scaled_extent(node, input[a], scales[a]),
                         is_v2 && !scales.empty() && !node.flag("align_corners", true) ? scales[a] : Term()});
  }
  return stretches;
}

Options resize_options(const std::vector<Stretch>& stretches) {
  const bool by_scale = !stretches[0].scale.is_none();
  Ints axes;
  Terms amounts;
  for (const Stretch& stretch : stretches) {
    axes.push_back(stretch.axis);
    amounts.push_back(by_scale ? stretch.scale : stretch.output);
  }
  return {{by_scale ? "scale" : "size", amounts}, {"axes", axes}};
}

/// Whether each cell is just repeated. With a power of two no rounding can make Paddle choose another.
bool repeats(const Stretch& stretch) {
  for (int64_t factor = 1; factor <= 64; factor *= 2) {
    const bool has_that_scale = stretch.scale.is_none() || provably(stretch.scale.value() == factor);
    if (has_that_scale && provably(stretch.output.value() == stretch.input.value() * factor)) return true;
  }
  return false;
}

/// The cell that each output takes. It is worked out in `f32` as Paddle does, since rounding decides it.
Term nearest_cells(Node& node, const Stretch& s) {
  const bool aligns = node.flag("align_corners", true);
  const Term from = node.cast(f32, aligns ? s.input - 1 : s.input);
  const Term ratio = s.scale.is_none() ? from / node.cast(f32, node.call("max", {aligns ? s.output - 1 : s.output, 1}))
                                       : 1 / node.cast(f32, s.scale);
  const Term places = node.cast(f32, node.call("arange", {s.output})) * ratio;
  return node.call("min", {node.cast(i64, aligns ? node.cast(f64, places) + 0.5 : places), s.input - 1});
}

using Resize = std::function<Term(Node&, Term, const std::vector<Stretch>&)>;

/// Paddle copies an image whose size stays the same, even under a scale that would move its samples.
auto unless_same_size(const Resize& resize) {
  return [resize](Node& node) {
    Term x = node["X"];
    const std::vector<Stretch> stretches = stretches_of(node, x);
    Term is_same = true;
    bool moves = false;
    for (const Stretch& s : stretches) {
      if (s.scale.is_none() || provably(s.scale.value() < 1 || s.scale.value() >= 2)) return resize(node, x, stretches);
      moves = moves || !provably(s.scale.value() == 1);
      is_same = is_same && s.output == s.input;
    }
    if (!moves) return x;
    return node.builder().if_else(
        is_same, [&] { return Terms(1, x); }, [&] { return Terms(1, resize(node, x, stretches)); })[0];
  };
}

Term nearest(Node& node, Term x, const std::vector<Stretch>& stretches) {
  if (!node.flag("align_corners", true) && std::ranges::all_of(stretches, repeats)) {
    return node.call("resize", {x},
                     with(resize_options(stretches), {{"coordinates", "asymmetric"}, {"rounding", "floor"}}));
  }
  for (const Stretch& stretch : stretches) x = node.call("take", {x, nearest_cells(node, stretch), stretch.axis});
  return x;
}

auto interpolation(std::string_view mode) {
  return unless_same_size([mode](Node& node, Term x, const std::vector<Stretch>& stretches) {
    const bool is_centred = mode == "cubic" || node.integer("align_mode", 1) == 0;
    const char* coordinates = node.flag("align_corners", true) ? "align_corners"
                              : is_centred                     ? "pytorch_half_pixel"
                                                               : "asymmetric";
    for (const Stretch& s : stretches) {
      // There Paddle samples half a cell outside the image.
      const Term is_inside = s.output != 1 || s.input == 1;
      if (mode == "cubic" && !node.flag("align_corners", true) && !provably(is_inside.value())) {
        x = node.builder().require(x, is_inside, "a bicubic interpolation down to one cell is not supported");
      }
    }
    return node.call("resize", {x},
                     with(resize_options(stretches), {{"mode", std::string(mode)}, {"coordinates", coordinates}}));
  });
}

Term grid_sample(Node& node) {
  const bool is_linear = choice(node, "mode", {"bilinear", "nearest"}) == "bilinear";
  return node.call("grid_sample", {node["X"], node["Grid"], is_linear ? "linear" : "nearest",
                                   node.text("padding_mode", "zeros"), node.flag("align_corners", true)});
}

Term affine_grid(Node& node) {
  const Terms size = node.numbers("OutputShape|output_shape");
  if (size.size() < 3) refuse("its shape must have a batch, channels and spatial extents");
  return node.call("affine_grid",
                   {node["Theta"], Terms(size.begin() + 2, size.end()), node.flag("align_corners", true)});
}

Term roi_align(Node& node) {
  Term x = node["X"];
  const Term boxes = node["ROIs"];
  Term images = 0;
  if (node.has("RoisNum")) {
    images = image_of_each_box(node, boxes);
  } else {
    x = node.builder().require(x, x.extent(0) == 1, "roi_align needs 'RoisNum' for more than one image");
  }
  return node.call("roi_align", {x, boxes, images},
                   {{"size", {node.integer("pooled_height", 1), node.integer("pooled_width", 1)}},
                    {"scale", node.real("spatial_scale", 1)},
                    {"samples", std::max<int64_t>(node.integer("sampling_ratio", -1), 0)},
                    {"aligned", node.flag("aligned")}});
}

}  // namespace

Mappers image_mappers() {
  return {
      {"nearest_interp nearest_interp_v2(X, OutSize, SizeTensor, Scale)", unless_same_size(nearest)},
      {"linear_interp linear_interp_v2 bilinear_interp bilinear_interp_v2 trilinear_interp "
       "trilinear_interp_v2(X, OutSize, SizeTensor, Scale)",
       interpolation("linear")},
      {"bicubic_interp bicubic_interp_v2(X, OutSize, SizeTensor, Scale)", interpolation("cubic")},
      {"grid_sampler pd_op.grid_sample(X, Grid) -> Output", grid_sample},
      {"affine_grid(Theta, OutputShape) -> Output", affine_grid},
      {"roi_align(X, ROIs, RoisNum)", roi_align},
  };
}

}  // namespace tdsl::paddle
