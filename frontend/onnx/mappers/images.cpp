// Resizing and sampling.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// An empty tensor stands for an input left out.
Term unless_empty(Node& node, size_t input) {
  return node.has(input) && known_size(node[input]) != 0 ? node.plain(input) : Term();
}

/// Upsample, and Resize in opset 10.
Term upsample(Node& node) {
  const Term scale = node.version() < 9 ? Term(node.get<Reals>("scales")) : node.plain(1);
  const std::string mode = node.choice("mode", {{"nearest", "nearest"}, {"linear", "linear"}, {"bilinear", "linear"}});
  return node.call("resize", {node[0]},
                   {{"scale", scale},
                    {"mode", mode},
                    {"coordinates", "asymmetric"},
                    {"rounding", mode == "nearest" ? Term("ceil_if_shrinking") : Term()}});
}

Term resize(Node& node) {
  if (node.version() < 11) return upsample(node);
  const Term region = unless_empty(node, 1);
  const std::string coordinates = node.get<std::string>("coordinate_transformation_mode", "half_pixel");
  const std::string mode = node.get<std::string>("mode", "nearest");
  const Term rounding = node.term<std::string>("nearest_mode");
  const Term cubic = node.term<double>("cubic_coeff_a");
  const Term fill = node.term<double>("extrapolation_value");
  const bool crops = coordinates == "tf_crop_and_resize";
  return node.call("resize", {node[0]},
                   {{"size", unless_empty(node, 3)},
                    {"scale", unless_empty(node, 2)},
                    {"axes", node.term<Ints>("axes")},
                    {"mode", mode},
                    {"coordinates", coordinates},
                    {"rounding", mode == "nearest" ? rounding : Term()},
                    {"cubic", mode == "cubic" ? cubic : Term()},
                    {"antialias", node.flag("antialias")},
                    {"exclude_outside", node.flag("exclude_outside")},
                    {"fit", node.term<std::string>("keep_aspect_ratio_policy")},
                    {"region", crops ? region : Term()},
                    {"fill", crops ? fill : Term()}});
}

Term grid_sample(Node& node) {
  const std::string mode = node.choice(
      "mode",
      {{"linear", "linear"}, {"bilinear", "linear"}, {"nearest", "nearest"}, {"cubic", "cubic"}, {"bicubic", "cubic"}});
  return node.call("grid_sample",
                   {node[0], node[1], mode, node.term<std::string>("padding_mode"), node.flag("align_corners")});
}

Term affine_grid(Node& node) {
  const Terms size = (node.is_literal(1) ? node.plain(1) : node[1]).items();
  if (size.size() < 3) throw Error("its size must have a batch, channels and spatial extents");
  return node.call("affine_grid", {node[0], Terms(size.begin() + 2, size.end()), node.flag("align_corners")});
}

Term roi_align(Node& node) {
  const std::string coordinates =
      node.choice("coordinate_transformation_mode", {{"half_pixel", "aligned"}, {"output_half_pixel", "shifted"}});
  return node.call(
      "roi_align", {node[0], node[1], node[2]},
      {{"size", {node.integer("output_height", 1), node.integer("output_width", 1)}},
       {"scale", node.term<double>("spatial_scale")},
       {"samples", node.integer("sampling_ratio", 0)},
       {"mode", node.term<std::string>("mode")},
       {"aligned", coordinates == "aligned" && (node.version() >= 16 || node.has("coordinate_transformation_mode"))}});
}

}  // namespace

Mappers image_mappers() {
  return {
      {"Resize", resize},          {"Upsample", upsample},  {"GridSample", grid_sample},
      {"AffineGrid", affine_grid}, {"RoiAlign", roi_align},
  };
}

}  // namespace tdsl::onnx
