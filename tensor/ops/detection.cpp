// What follows an object detector's network.
#include "tensor/ops/operator.h"
#include "tensor/ops/ordering.h"

namespace tdsl::ops {
namespace {

constexpr const char* kThreshold = "the score threshold";

struct Suppression {
  Value boxes;
  Value limit;
  Value iou;
  Value threshold;
  Value candidates;
  std::string_view format;
  double margin;
};

Value at_most(Value count, Value most) {
  return count.is_none() ? most : bounded(clamp(whole(sole(count, "a count")), 0, most), most);
}

/// A score that at least `groups` boxes reach, and seldom many times that: the least of the best of each group.
Value cutoff_of(Value scores, Value groups) {
  const Value n = scores.extent(0);
  const Value g = axis("group", groups);
  const Value j = axis("j", ceil_div(n, max(groups, 1)));
  const Value place = j * groups + g;
  return min(compute(g, max_over(j, select(place >= 0 && place < n, widened(scores(place)), -kInf))));
}

/// The boxes that one class may keep, best first, as far down as `cutoff`.
Value ranked_boxes(Value scores, Value cutoff, const Suppression& rules) {
  Value passes = !(widened(scores) < cutoff);
  if (!rules.threshold.is_none()) passes = passes & (scores > cast(scores.dtype(), sole(rules.threshold, kThreshold)));
  const Value passed = flatnonzero(passes);
  return take(passed, leading_places(take(scores, passed), at_most(rules.candidates, passed.extent(0)), true));
}

/// Some boxes of an image as [axis, end, box], with the lower end first.
Value ends_of(Value chosen, Value image, const Suppression& rules) {
  return local("ends", tabulate({2, 2, chosen.extent(0)}, [&](const Values& i) {
                 const Value first = widened(rules.boxes(image, chosen(i[2]), i[0]));
                 const Value second = widened(rules.boxes(image, chosen(i[2]), i[0] + 2));
                 if (rules.format == "center") return select(i[1] == 0, first - second / 2, first + second / 2);
                 return select(i[1] == 0, min(first, second), max(first, second));
               }));
}

/// The intersection of two boxes over their union; 0 if they do not meet.
Value overlap(Value ends, Value p, Value q, double margin) {
  Value shared = 1;
  Value first = 1;
  Value second = 1;
  for (int a = 0; a < 2; ++a) {
    const Value length = min(ends(a, 1, p), ends(a, 1, q)) - max(ends(a, 0, p), ends(a, 0, q));
    shared = shared * select(length < 0, 0, length + margin);
    first = first * (ends(a, 1, p) - ends(a, 0, p) + margin);
    second = second * (ends(a, 1, q) - ends(a, 0, q) + margin);
  }
  return select(shared > 0, shared / (first + second - shared), 0);
}

/// Which of some boxes, best first, are kept. Each step keeps the best that is still open, and closes those that it
/// overlaps.
Value kept_among(Value ends, Value most, const Suppression& rules) {
  // While a box is open, its state is its rank.
  constexpr int32_t kClosed = kLongestRow;
  constexpr int32_t kKept = kClosed + 1;
  const Value count = ends.extent(2);
  const Value k = axis("k", count);
  const auto is_open = [&](Value state) { return state.member(1) < count; };
  const Value start = tuple({compute(k, cast(i32, k)), cast(i32, 0)});
  const Value last = fold(axis("step", most), start, is_open, [&](Value state) {
    const Value old = state.member(0)(k);
    const Value winner = clamp(whole(state.member(1)), 0, count - 1);
    const Value share = overlap(ends, winner, k, rules.margin);
    const Value closes = share > cast(share.dtype(), sole(rules.iou, "the overlap threshold"));
    const Value next = compute(k, select(old == state.member(1), kKept, select(closes, max(old, kClosed), old)));
    return tuple({next, min(next)});
  });
  return last.member(0) == kKept;
}

/// Up to `room` boxes of one class, and then -1. The best few usually fill it, so only those are sorted, and four times
/// as many whenever they did not.
Value picks_of(Value scores, Value image, Value room, const Suppression& rules) {
  const Value n = scores.extent(0);
  const Value start = tuple({full(Values(1, room), cast(i64, -1)), cast(i64, room)});
  const auto has_more = [](Value state) { return state.member(1) > 0; };
  const Value last = fold(axis("round", 32), start, has_more, [&](Value state) {
    const Value groups = at_most(state.member(1), n);
    const Value cutoff = local("cutoff", cutoff_of(scores, groups));
    const Value ranked = local("ranked", ranked_boxes(scores, cutoff, rules));
    const Value kept = take(ranked, flatnonzero(kept_among(ends_of(ranked, image, rules), room, rules)));
    Value is_done = kept.extent(0) >= room || groups >= n || ranked.extent(0) >= at_most(rules.candidates, n);
    if (!rules.threshold.is_none())
      is_done = is_done || cutoff <= widened(cast(scores.dtype(), sole(rules.threshold, kThreshold)));
    const Value i = axis("i0", room);
    return tuple({compute(i, select(i < kept.extent(0), kept(i), -1)), select(is_done, 0, cast(i64, 4 * groups))});
  });
  return last.member(0);
}

Value non_max_suppression(Real boxes, Real all_scores, Value limit, Numeric iou, Numeric threshold, Value candidates,
                          std::string_view format, double margin) {
  expect_rank(all_scores, 3, "the scores");
  const Values classes = part(all_scores.shape(), 0, 2);
  const Value n = all_scores.extent(2);
  const Value scores = require(all_scores, n <= kLongestRow, fmt::format("there are over {} boxes", kLongestRow));
  const Suppression rules{
      expect_shape(boxes, {classes[0], n, 4}, "the boxes"), limit, iou, threshold, candidates, format, margin};

  if (provably(product(classes) == 0)) return zeros({0, 3}, {.dtype = i64});

  // One class at a time, since most have few boxes past the threshold, or none. -1 fills what a class leaves.
  const Values room(1, at_most(limit, at_most(candidates, n)));
  const Value row = axis("class", product(classes));
  const Value picks = scan(row, full(room, cast(i64, -1)), [&](Value) {
    const Values at = unravel(row, classes);
    const Value own = tabulate(Values(1, n), [&](const Values& i) { return scores(at[0], at[1], i[0]); });
    return picks_of(own, at[0], room[0], rules);
  });

  const Value found = flatnonzero(local("picks", picks) >= 0);
  return tabulate({found.extent(0), 3}, [&](const Values& i) {
    const Values place = unravel(whole(found(i[0])), picks.shape());
    const Values at = unravel(place[0], classes);
    return select(i[1] == 2, picks.at(place), cast(i64, select(i[1] == 0, at[0], at[1])));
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
