// Non-max suppression. The data decides how many rows it gives.
#include <cmath>

#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

/// A limit of -1 is none.
Term limit_of(Node& node, const char* name) {
  const int64_t limit = node.integer(name, -1);
  return limit < 0 ? Term() : Term(limit);
}

Term at_most(Node& node, const Term& count, const char* name) {
  const Term limit = limit_of(node, name);
  return limit.is_none() ? count : reduced(node.call("min", {count, limit}));
}

/// `[batch, class, box]`, with those of the background too low to be kept.
Term foreground(Node& node, const Term& scores) {
  if (scores.rank() != 3 || node["BBoxes"].rank() != 3) {
    refuse("its boxes are {} and its scores {}", node["BBoxes"].value().describe(), node["Scores"].value().describe());
  }
  const int64_t background = node.integer("background_label", 0);
  if (background < 0) return scores;
  return node.builder().compute(scores.shape(), [&](const Terms& i) {
    return node.builder().select(i[1] == background, -HUGE_VAL, scores.at(i));
  });
}

/// Vectors with an element for each detection, which are in order of image.
struct Detections {
  Term image;
  Term label;
  Term box;
  Term score;
};

/// Whether `Scores` is `[box, class]` and `BBoxes` is `[box, class, 4]`, for all the images together, as the second
/// stage of a detector has them.
bool has_boxes_by_class(Node& node) { return node["Scores"].rank() == 2; }

Term count_by_image(Node& node, const Detections& found) {
  const Term batch = node[has_boxes_by_class(node) ? "RoisNum" : "BBoxes"].extent(0);
  return node.call("sum", {node.call("unsqueeze", {node.call("arange", {batch}), 1}) == found.image, 1});
}

/// Rows of (label, score, x1, y1, x2, y2); each one's box among those of all the images; how many each image has.
Terms results_of(Node& node, const Detections& found) {
  const Term boxes = node["BBoxes"];
  const Term index =
      has_boxes_by_class(node) ? found.box * boxes.extent(1) + found.label : found.image * boxes.extent(1) + found.box;
  const auto column = [&](const Term& vector) { return node.call("unsqueeze", {vector, 1}); };
  const Term rows = node.call("concat", {{column(node.cast(boxes.dtype(), found.label)), column(found.score),
                                          node.call("take", {node.call("flatten", {boxes, 0, 1}), index, 0})},
                                         1});
  return {rows, column(node.cast(i32, index)), node.cast(i32, count_by_image(node, found))};
}

/// The positions, in order, of the `count` best detections of each image.
Term best_of_each_image(Node& node, const Detections& found, const Term& count) {
  const auto take = [&](const Term& x, const Term& positions) { return node.call("take", {x, positions, 0}); };
  const Term by_score = node.call("argsort", {found.score, 0, true});
  const Term ranked = take(by_score, node.call("argsort", {take(found.image, by_score)}));
  // Ranking moved nothing from one image's run of rows to another's.
  const Term is_kept = node.builder().compute(
      ranked.shape(), [&](const Terms& i) { return i[0] < count || found.image(i[0] - count) != found.image(i[0]); });
  return node.call("sort", {node.call("compress", {is_kept, ranked})});
}

/// `[image, class, box]`, in which the boxes of other images are too low to be kept.
Term scores_by_image(Node& node) {
  const Term scores = node["Scores"];
  const Term images = image_of_each_box(node, scores);
  return node.builder().compute({node["RoisNum"].extent(0), scores.extent(1), scores.extent(0)}, [&](const Terms& i) {
    return node.builder().select(images(i[2]) == i[0], scores(i[2], i[1]), -HUGE_VAL);
  });
}

/// Rows of (image, class, box).
Term suppress_each_class(Node& node, const Term& scores) {
  const Options options = {{"limit", has_boxes_by_class(node) ? Term() : limit_of(node, "keep_top_k")},
                           {"iou", node.real("nms_threshold", 0.3)},
                           {"threshold", node.real("score_threshold", 0)},
                           {"candidates", limit_of(node, "nms_top_k")},
                           {"margin", node.flag("normalized", true) ? 0 : 1}};
  if (!has_boxes_by_class(node)) return node.call("non_max_suppression", {node["BBoxes"], scores}, options);
  // Each class of each image stands for an image with one class.
  const Term classes = scores.extent(1);
  const Term boxes = node.call("tile", {node.call("moveaxis", {node["BBoxes"], 1, 0}), {scores.extent(0), 1, 1}});
  const Term kept = node.call("non_max_suppression",
                              {boxes, node.call("unsqueeze", {node.call("flatten", {scores, 0, 1}), 1})}, options);
  const Term all = node.builder().slice();
  return node.call("stack", {{kept(all, 0) / classes, kept(all, 0) % classes, kept(all, 2)}, 1});
}

Terms multiclass_nms(Node& node) {
  if (node.real("nms_eta", 1) < 1) refuse("an adaptive threshold, 'nms_eta' below 1, is not supported");
  const Term scores = foreground(node, has_boxes_by_class(node) ? scores_by_image(node) : node["Scores"]);
  Term kept = suppress_each_class(node, scores);
  const auto detections = [&] {
    const Term all = node.builder().slice();
    return Detections{kept(all, 0), kept(all, 1), kept(all, 2), node.call("gather_nd", {scores, kept})};
  };
  const Term limit = limit_of(node, "keep_top_k");
  if (!limit.is_none()) kept = node.call("take", {kept, best_of_each_image(node, detections(), limit), 0});
  if (has_boxes_by_class(node)) {
    // Each class is then in the order of its boxes, not of their scores.
    const Detections found = detections();
    const Term key = (found.image * scores.extent(1) + found.label) * scores.extent(2) + found.box;
    kept = node.call("take", {kept, node.call("argsort", {key}), 0});
  }
  Terms results = results_of(node, detections());
  if (node.op().type != "multiclass_nms") return results;
  // The first form of the operator says that it found nothing with a single -1.
  const Term rows = results[0];
  const auto marker = [&] { return Terms(1, node.call("full", {{1, 1}, -1, rows.dtype()})); };
  return node.builder().if_else(rows.extent(0) == 0, marker, [&] { return Terms(1, rows); });
}

/// The intersection of two boxes over their union. `a` and `b` give a box's four numbers.
Term overlap(Node& node, FunctionRef<Term(int)> a, FunctionRef<Term(int)> b) {
  const int margin = node.flag("normalized", true) ? 0 : 1;
  const auto area = [&](FunctionRef<Term(int)> box) {
    return node.builder().select(box(2) < box(0) || box(3) < box(1), 0,
                                 (box(2) - box(0) + margin) * (box(3) - box(1) + margin));
  };
  const auto meet = [&](int side) { return node.call(side < 2 ? "max" : "min", {a(side), b(side)}); };
  const Term shared = area(meet);
  return node.builder().select(shared > 0, shared / (area(a) + area(b) - shared), 0);
}

/// Each score decays by its box's overlap with the better ones of its class, allowing for how far those were covered.
Terms matrix_nms(Node& node) {
  Builder& b = node.builder();
  const Term all = foreground(node, node["Scores"]);
  const Terms best = node.call("top_k", {all, at_most(node, all.extent(2), "nms_top_k")}).items();
  const Terms shape = best[0].shape();
  const Term boxes = b.compute({shape[0], shape[1], shape[2], 4},
                               [&](const Terms& i) { return node["BBoxes"](i[0], best[1](i[0], i[1], i[2]), i[3]); });
  const auto share = [&](const Terms& i, const Term& other) {
    return overlap(
        node, [&](int side) { return boxes(i[0], i[1], i[2], side); },
        [&](int side) { return boxes(i[0], i[1], other, side); });
  };
  const Term covered = b.compute(shape, [&](const Terms& i) {
    return node.call("max", {b.reduce("max", Terms(1, i[2]), [&](const Terms& j) { return share(i, j[0]); }), 0});
  });
  const Term scores = b.compute(shape, [&](const Terms& i) {
    const Term decay = b.reduce("min", Terms(1, i[2]), [&](const Terms& j) {
      const Term own = share(i, j[0]);
      const Term theirs = covered(i[0], i[1], j[0]);
      if (!node.flag("use_gaussian")) return b.select(theirs < 1, (1 - own) / (1 - theirs), 1);
      return node.call("exp", {(theirs * theirs - own * own) * node.real("gaussian_sigma", 2)});
    });
    return b.select(best[0].at(i) > node.real("score_threshold", 0), best[0].at(i) * node.call("min", {decay, 1}),
                    -HUGE_VAL);
  });

  const Term pooled = node.call("flatten", {scores, 1});
  const Terms top = node.call("top_k", {pooled, at_most(node, pooled.extent(1), "keep_top_k")}).items();
  const Term kept = node.call("transpose", {node.call("nonzero", {top[0] > node.real("post_threshold", 0)})});
  const auto picked = [&](const Term& x) { return node.call("gather_nd", {x, kept}); };
  const Term indices = node.call("take_along_axis", {node.call("flatten", {best[1], 1}), top[1], 1});
  return results_of(node, {kept(b.slice(), 0), picked(top[1]) / shape[2], picked(indices), picked(top[0])});
}

/// The boxes come best first.
Term nms(Node& node) {
  const Term boxes = node["Boxes"];
  const Term scores = node.call("zeros", {{1, 1, boxes.extent(0)}, boxes.dtype()});
  const Term kept = node.call("non_max_suppression", {node.call("unsqueeze", {boxes, 0}), scores},
                              {{"iou", node.real("iou_threshold|threshold", 1)}});
  return kept(node.builder().slice(), 2);
}

}  // namespace

Mappers suppression_mappers() {
  return {
      {"multiclass_nms multiclass_nms2 multiclass_nms3(BBoxes, Scores, RoisNum) -> Out, Index, NmsRoisNum",
       multiclass_nms},
      {"matrix_nms(BBoxes, Scores) -> Out, Index, RoisNum", matrix_nms},
      {"nms(Boxes) -> KeepBoxesIdxs", nms},
  };
}

}  // namespace tdsl::paddle
