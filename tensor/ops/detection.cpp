// What follows an object detector's network.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// The boxes as [batch, box, axis, end], with the lower end first.
Value box_ends(Value boxes, std::string_view format) {
  return local("ends", tabulate({boxes.extent(0), boxes.extent(1), 2, 2}, [&](const Values& i) {
                 const Value first = widened(boxes(i[0], i[1], i[2]));
                 const Value second = widened(boxes(i[0], i[1], i[2] + 2));
                 if (format == "center") return select(i[3] == 0, first - second / 2, first + second / 2);
                 return select(i[3] == 0, min(first, second), max(first, second));
               }));
}

/// The intersection of two boxes over their union; 0 if they do not meet.
Value overlap(Value ends, Value b, Value p, Value q, double margin) {
  Value shared = 1;
  Value first = 1;
  Value second = 1;
  for (int a = 0; a < 2; ++a) {
    const Value length = min(ends(b, p, a, 1), ends(b, q, a, 1)) - max(ends(b, p, a, 0), ends(b, q, a, 0));
    shared = shared * select(length < 0, 0, length + margin);
    first = first * (ends(b, p, a, 1) - ends(b, p, a, 0) + margin);
    second = second * (ends(b, q, a, 1) - ends(b, q, a, 0) + margin);
  }
  return select(shared > 0, shared / (first + second - shared), 0);
}

Value non_max_suppression(Real boxes, Real scores, Value limit, Numeric iou, Numeric threshold, Value candidates,
                          std::string_view format, double margin) {
  expect_rank(scores, 3, "the scores");
  const Values classes = part(scores.shape(), 0, 2);
  const Value ends = box_ends(expect_shape(boxes, {scores.extent(0), scores.extent(2), 4}, "the boxes"), format);
  const auto at_most = [](Value count, Value most) {
    return count.is_none() ? most : bounded(clamp(whole(sole(count, "a count")), 0, most), most);
  };
  const Values shape = joined(classes, Values(1, at_most(candidates, scores.extent(2))));
  const Value order = argsort(scores, {.descending = true});
  const auto box_at = [&](const Values& i, Value rank) { return whole(order(i[0], i[1], rank)); };

  // Each step keeps the best candidate that is still open in every class, and closes those that it overlaps.
  const Value open = tabulate(shape, [&](const Values& i) {
    if (threshold.is_none()) return Value(true);
    return scores(i[0], i[1], box_at(i, i[2])) > cast(scores.dtype(), sole(threshold, "the score threshold"));
  });
  const auto any_open = [](Value state) { return any(state.member(0)); };
  const Value step = axis("step", at_most(limit, shape[2]));
  const Value last = fold(step, tuple({open, full(shape, false)}), any_open, [&](Value state) {
    const Value is_open = state.member(0);
    const Value k = axis("k", shape[2]);
    const Value best = local("best", tabulate(classes, [&](const Values& i) {
                               return min_over(k, cast(i64, select(is_open(i[0], i[1], k), k, shape[2])));
                             }));
    const Value still_open = tabulate(shape, [&](const Values& i) {
      const Value winner = whole(best(i[0], i[1]));
      const Value share = overlap(ends, i[0], box_at(i, winner), box_at(i, i[2]), margin);
      return is_open.at(i) && i[2] != winner && !(share > cast(share.dtype(), sole(iou, "the overlap threshold")));
    });
    return tuple({still_open,
                  tabulate(shape, [&](const Values& i) { return state.member(1).at(i) || best(i[0], i[1]) == i[2]; })});
  });

  const Value kept = flatnonzero(last.member(1));
  return tabulate({kept.extent(0), 3}, [&](const Values& i) {
    const Values index = unravel(whole(kept(i[0])), shape);
    return cast(i64, select(i[1] == 0, index[0], select(i[1] == 1, index[1], box_at(index, index[2]))));
  });
}

}  // namespace

Operators detection_operators() {
  return {
      {"non_max_suppression(boxes, scores; limit?, iou=0, threshold?, candidates?, format=corners|center, margin=0)",
       "Of `boxes: [B, N, 4]` with `scores: [B, C, N]`, rows of (batch, class, box), best first within each class. Of "
       "its best `candidates` a class keeps up to `limit` that score above `threshold` and overlap no better one by "
       "more than `iou`. `margin` is added to every side's length.",
       non_max_suppression},
  };
}

}  // namespace tdsl::ops
