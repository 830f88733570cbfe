// Making and decoding an object detector's boxes. A box is (x1, y1, x2, y2), so its last axis is two points.
#include <algorithm>
#include <cmath>

#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

constexpr size_t kMaxPriors = 1 << 16;

void expect_rank(const Term& x, int rank, std::string_view what) {
  if (x.rank() != rank)
    throw Error(fmt::format("its {} is {}, which has not {} axes", what, x.value().describe(), rank));
}

/// The members from `first` up to `last` of one axis.
Term part(Node& node, const Term& x, int axis, int first, int last) {
  return x.at(replaced(Terms(x.rank(), node.builder().slice()), position_of(axis, x.rank()),
                       node.builder().slice(first, last)));
}

Term join(Node& node, const Term& first, const Term& second) { return node.call("concat", {{first, second}, -1}); }

/// The (x, y) of each cell of a feature map: `[height, width, 1, 2]`.
Term cells_of(Node& node, const Term& map) {
  return node.builder().compute({map.extent(-2), map.extent(-1), 1, 2}, [&](const Terms& i) {
    return node.cast(map.dtype(), node.builder().select(i[3] == 0, i[1], i[0]));
  });
}

/// The (width, height) of an image.
Term size_of(Node& node, const Term& image, DType type) {
  return node.cast(type, {image.extent(-1), image.extent(-2)});
}

/// Half the width and height of each box that a cell has.
Terms prior_radii(Node& node) {
  Reals ratios = {1};
  for (const double ratio : node.reals("aspect_ratios")) {
    if (ratios.size() > kMaxPriors) refuse("it has too many aspect ratios");
    if (std::ranges::any_of(ratios, [&](double other) { return std::abs(other - ratio) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (node.flag("flip", true)) ratios.push_back(1 / ratio);
  }
  const Reals least = node.reals("min_sizes");
  const Reals most = node.reals("max_sizes");
  if (least.empty() || least.size() * ratios.size() > kMaxPriors || (!most.empty() && most.size() != least.size())) {
    refuse("it has {} 'min_sizes' and {} 'max_sizes'", least.size(), most.size());
  }
  Terms radii;
  for (size_t s = 0; s < least.size(); ++s) {
    const auto first = std::ssize(radii);
    for (const double ratio : ratios)
      radii.emplace_back(Reals{least[s] * std::sqrt(ratio) / 2, least[s] / std::sqrt(ratio) / 2});
    if (most.empty()) continue;
    const auto place = node.flag("min_max_aspect_ratios_order") ? radii.begin() + first + 1 : radii.end();
    radii.insert(place, Term(Reals(2, std::sqrt(least[s] * most[s]) / 2)));
  }
  return radii;
}

/// The (width, height) of a cell, in pixels.
Term step_of(Node& node) {
  const Term map = node["Input"];
  expect_rank(map, 4, "feature map");
  expect_rank(node["Image"], 4, "image");
  const Reals steps = {node.real("step_w", 0), node.real("step_h", 0)};
  if (steps[0] != 0 && steps[1] != 0) return node.cast(map.dtype(), steps);
  return size_of(node, node["Image"], map.dtype()) / size_of(node, map, map.dtype());
}

Terms with_variances(Node& node, const Term& boxes) {
  return {boxes, node.call("broadcast_to", {node.cast(boxes.dtype(), node.reals("variances")), boxes.shape()})};
}

Terms prior_box(Node& node) {
  const Term step = step_of(node);
  const Term image = size_of(node, node["Image"], step.dtype());
  const Term centres = (cells_of(node, node["Input"]) + node.real("offset", 0.5)) * step;
  const Term radii = node.cast(step.dtype(), prior_radii(node));
  const Term boxes = join(node, (centres - radii) / image, (centres + radii) / image);
  return with_variances(node, node.flag("clip", true) ? node.call("clamp", {boxes, 0, 1}) : boxes);
}

/// Each size is tiled over a cell, `density` times along each side and a whole number of pixels apart.
Terms density_prior_box(Node& node) {
  const Reals sizes = node.reals("fixed_sizes");
  const Ints densities = node.integers("densities");
  if (sizes.size() != densities.size()) refuse("it has {} sizes and {} densities", sizes.size(), densities.size());
  Terms tilings;
  Terms places;
  Terms radii;
  for (size_t s = 0; s < sizes.size(); ++s) {
    const int64_t side = densities[s];
    for (const double ratio : node.reals("fixed_ratios")) {
      if (side < 1 || side > 256 || radii.size() > kMaxPriors) refuse("its density cannot be {}", side);
      for (int64_t n = 0; n < side * side; ++n) {
        tilings.emplace_back(Ints(1, side));
        places.emplace_back(Ints{n % side, n / side});
        radii.emplace_back(Reals{sizes[s] * std::sqrt(ratio) / 2, sizes[s] / std::sqrt(ratio) / 2});
      }
    }
  }
  const Term step = step_of(node);
  const DType type = step.dtype();
  const Term image = size_of(node, node["Image"], type);
  const Term span = node.call("floor", {(step(0) + step(1)) / 2});
  const Term shifts = (node.cast(type, places) + 0.5) * node.call("floor", {span / node.cast(type, tilings)});
  const Term centres = (cells_of(node, node["Input"]) + node.real("offset", 0.5)) * step - span / 2 + shifts;
  const Term reach = node.cast(type, radii);
  Term boxes =
      join(node, node.call("max", {(centres - reach) / image, 0}), node.call("min", {(centres + reach) / image, 1}));
  if (node.flag("clip", true)) boxes = node.call("clamp", {boxes, 0, 1});
  return with_variances(node, node.flag("flatten_to_2d") ? node.call("flatten", {boxes, 0, 2}) : boxes);
}

Term box_coder(Node& node) {
  const bool encodes = choice(node, "code_type", {"encode_center_size", "decode_center_size"}) == "encode_center_size";
  const int margin = node.flag("box_normalized", true) ? 0 : 1;
  // The priors run along one of the result's first two axes.
  const auto placed = [&](const Term& x) { return node.call("unsqueeze", {x, encodes ? 0 : node.integer("axis", 0)}); };
  expect_rank(node["PriorBox"], 2, "list of priors");
  const Term priors = placed(node["PriorBox"]);
  const Term corner = part(node, priors, -1, 0, 2);
  const Term size = part(node, priors, -1, 2, 4) - corner + margin;
  const Term centre = corner + size / 2;
  const Reals stated = node.reals("variance");
  const Term variance = node.has("PriorBoxVar") ? placed(node["PriorBoxVar"])
                                                : node.cast(priors.dtype(), stated.empty() ? Reals(4, 1) : stated);
  if (encodes) {
    const Term boxes = node.call("unsqueeze", {node["TargetBox"], 1});
    const Term low = part(node, boxes, -1, 0, 2);
    const Term high = part(node, boxes, -1, 2, 4);
    const Term growth = node.call("log", {node.call("abs", {(high - low + margin) / size})});
    return join(node, ((low + high) / 2 - centre) / size, growth) / variance;
  }
  const Term offsets = node["TargetBox"] * variance;
  const Term middle = part(node, offsets, -1, 0, 2) * size + centre;
  const Term radius = node.call("exp", {part(node, offsets, -1, 2, 4)}) * size / 2;
  return join(node, middle - radius, middle + radius - margin);
}

/// Each anchor has the channels x, y, w, h, confidence and the classes; with `iou_aware` their overlaps come first.
Terms yolo_box(Node& node) {
  const Term x = node["X"];
  expect_rank(x, 4, "input");
  const DType type = x.dtype();
  const Ints anchors = node.integers("anchors");
  const int count = static_cast<int>(anchors.size() / 2);
  const int64_t classes = node.integer("class_num", 1);
  if (count == 0 || classes < 1 || classes > INT32_MAX / count - 6)
    refuse("it has {} anchors and {} classes", count, classes);
  const int fields = 5 + static_cast<int>(classes);
  // As [batch, anchor, height, width, field].
  const auto by_anchor = [&](int first, int width) {
    const Term channels = part(node, x, 1, first, first + count * width);
    return node.call("moveaxis",
                     {node.call("reshape", {channels, {x.extent(0), count, width, x.extent(2), x.extent(3)}}), 2, -1});
  };
  const bool is_aware = node.flag("iou_aware");
  const Term entries = by_anchor(is_aware ? count : 0, fields);
  const auto logistic = [&](int first, int last) {
    return node.call("sigmoid", {part(node, entries, -1, first, last)});
  };

  Term confidence = logistic(4, 5);
  if (is_aware) {
    const double share = node.real("iou_aware_factor", 0.5);
    const Term overlap = node.call("pow", {node.call("sigmoid", {by_anchor(0, 1)}), share});
    confidence = node.call("pow", {confidence, 1 - share}) * overlap;
  }
  const Term image =
      node.call("reshape", {node.call("flip", {node.cast(type, node["ImgSize"]), 1}), {x.extent(0), 1, 1, 1, 2}});
  const Term grid = size_of(node, x, type);
  const double scale = node.real("scale_x_y", 1);
  const Term cells = node.call("squeeze", {cells_of(node, x), 2});
  const Term centre = (cells + logistic(0, 2) * scale - (scale - 1) / 2) * image / grid;
  const Term sizes = node.call("reshape", {node.cast(type, anchors), {count, 1, 1, 2}});
  const Term radius = node.call("exp", {part(node, entries, -1, 2, 4)}) * sizes * image /
                      (grid * node.integer("downsample_ratio", 32)) / 2;
  const bool clips = node.flag("clip_bbox", true);
  const Term low = clips ? node.call("max", {centre - radius, 0}) : centre - radius;
  const Term high = clips ? node.call("min", {centre + radius, image - 1}) : centre + radius;

  const Term is_faint = confidence < node.real("conf_thresh", 0.01);
  const auto listed = [&](const Term& values) {
    return node.call("flatten", {node.builder().select(is_faint, 0, values), 1, 3});
  };
  return {listed(join(node, low, high)), listed(logistic(5, fields) * confidence)};
}

/// How many of the marked rows each image has.
Term count_by_image(Node& node, const Term& images, const Term& batch, const Term& is_marked) {
  const Term is_own = node.call("unsqueeze", {node.call("arange", {batch}), 1}) == images;
  return node.cast(i32, node.call("sum", {is_own && is_marked, 1}));
}

/// A two-stage detector's first stage: the best anchors, decoded, clipped, sifted by size, and suppressed.
Terms generate_proposals(Node& node) {
  if (node.real("eta", 1) < 1) refuse("an adaptive threshold, 'eta' below 1, is not supported");
  const double iou = node.real("nms_thresh", 0.5);
  if (iou <= 0) refuse("its 'nms_thresh' must be positive");
  expect_rank(node["Scores"], 4, "map of scores");
  const int margin = node.flag("pixel_offset", true) ? 1 : 0;
  const Term all = node.call("flatten", {node.call("moveaxis", {node["Scores"], 1, -1}), 1});
  const Term batch = all.extent(0);
  const int64_t most = node.integer("pre_nms_topN|pre_nms_top_n", -1);
  const Terms best =
      node.call("top_k", {all, most > 0 ? reduced(node.call("min", {all.extent(1), most})) : all.extent(1)}).items();
  const auto chosen = [&](const char* slot) {
    return node.call("take", {node.call("reshape", {node[slot], {all.extent(1), 4}}), best[1], 0});
  };
  const Term deltas =
      node.call("reshape", {node.call("moveaxis", {node["BboxDeltas"], 1, -1}), {batch, all.extent(1), 4}});
  const Term offsets = chosen("Variances") * node.call("gather_nd", {deltas, node.call("unsqueeze", {best[1], -1}), 1});
  const Term anchors = chosen("Anchors");
  const Term size = part(node, anchors, -1, 2, 4) - part(node, anchors, -1, 0, 2) + margin;
  const Term centre = part(node, offsets, -1, 0, 2) * size + (part(node, anchors, -1, 0, 2) + size / 2);
  const Term radius =
      node.call("exp", {node.call("min", {part(node, offsets, -1, 2, 4), std::log(1000.0 / 16)})}) * size / 2;
  const Term image = node.call("unsqueeze", {node.call("flip", {node["ImShape"], 1}), 1});
  const auto inside = [&](const Term& point) {
    return node.call("max", {node.call("min", {point, image - margin}), 0});
  };
  const Term low = inside(centre - radius);
  const Term high = inside(centre + radius - margin);
  const Term is_large = node.call("all", {high - low + margin >= std::max(node.real("min_size", 0), 1.0), -1});

  // An image with no box left gets one of zeros.
  Builder& b = node.builder();
  const Term fallback = node.cast(all.dtype(), b.select(node.call("any", {is_large, 1, true}), -HUGE_VAL, 0.0));
  const Term scores = node.call("concat", {{b.select(is_large, best[0], -HUGE_VAL), fallback}, 1});
  const Term boxes = node.call("pad", {join(node, low, high), 0, 1}, {{"axes", Ints(1, 1)}});
  const int64_t limit = node.integer("post_nms_topN|post_nms_top_n", -1);
  const Term kept = node.call(
      "non_max_suppression", {boxes, node.call("unsqueeze", {scores, 1})},
      {{"limit", limit > 0 ? Term(limit) : Term()}, {"iou", iou}, {"threshold", -HUGE_VAL}, {"margin", margin}});
  const Term places = kept(b.slice(), b.slice(0, 3, 2));
  return {node.call("gather_nd", {boxes, places}),
          node.call("unsqueeze", {node.call("gather_nd", {scores, places}), 1}),
          count_by_image(node, kept(b.slice(), 0), batch, true)};
}

/// Deals boxes out to the levels of a feature pyramid by their sizes.
Terms distribute_proposals(Node& node) {
  const Term boxes = node["FpnRois"];
  expect_rank(boxes, 2, "list of boxes");
  const int64_t first = node.integer("min_level", 2);
  const int64_t last = node.integer("max_level", 5);
  if (first < 0 || last < first || last > 64) refuse("its levels cannot go from {} to {}", first, last);
  const Term sides = part(node, boxes, -1, 2, 4) - part(node, boxes, -1, 0, 2);
  const Term area =
      node.call("prod", {node.builder().select(sides < 0, 0, sides + (node.flag("pixel_offset", true) ? 1 : 0)), 1});
  const Term octaves = node.call("log2", {node.call("sqrt", {area}) / node.real("refer_scale", 224) + 1e-6});
  const Term levels =
      node.call("clamp", {node.cast(i64, node.call("floor", {octaves + node.real("refer_level", 4)})), first, last});
  Terms groups;
  Terms counts;
  for (int64_t level = first; level <= last; ++level) {
    groups.push_back(node.call("compress", {levels == level, boxes, 0}));
    if (!node.has("RoisNum")) continue;
    counts.push_back(count_by_image(node, image_of_each_box(node, boxes), node["RoisNum"].extent(0), levels == level));
  }
  const Term restoring = node.call("argsort", {node.call("argsort", {levels})});
  return {node.builder().tuple(groups), counts.empty() ? Term() : node.builder().tuple(counts),
          node.call("unsqueeze", {node.cast(i32, restoring), 1})};
}

}  // namespace

Mappers box_mappers() {
  return {
      {"prior_box(Input, Image) -> Boxes, Variances", prior_box},
      {"density_prior_box(Input, Image) -> Boxes, Variances", density_prior_box},
      {"generate_proposals_v2 pd_op.generate_proposals(Scores, BboxDeltas, ImShape, Anchors, Variances) -> RpnRois, "
       "RpnRoiProbs, RpnRoisNum",
       generate_proposals},
      {"distribute_fpn_proposals(FpnRois, RoisNum) -> MultiFpnRois, MultiLevelRoIsNum, RestoreIndex",
       distribute_proposals},
      in_f32({"box_coder(PriorBox, PriorBoxVar, TargetBox) -> OutputBox", box_coder}),
      in_f32({"yolo_box(X, ImgSize) -> Boxes, Scores", yolo_box}),
  };
}

}  // namespace tdsl::paddle
