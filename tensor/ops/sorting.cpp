// Sorting, and results whose size depends on the data.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// Whether, in the row that an index lies in, the item at one place comes strictly before that at another.
using Precedes = FunctionRef<Value(const Values& index, Value first, Value second)>;

/// NaN comes after every number.
Value is_less(Value a, Value b) {
  if (a.dtype() == boolean) return !a && b;
  return is_float(a.dtype()) ? a < b || (isnan(b) && !isnan(a)) : a < b;
}

/// A place that is known to lie in a row of `count`, in a form that proves it, so that reads at it need no check.
Value in_row(Value place, Value count) { return clamp(whole(place), 0, count - 1); }

/// One pass of a merge sort, which joins sorted runs of `width` in pairs. Every place is worked out on its own: a
/// binary search finds how many of the items before it come from the first run of its pair.
Value merge_runs(Value order, int a, Value width, Precedes precedes) {
  const Values i = axes_over(order.shape());
  const Value n = order.extent(a);
  const Value left = i[a] / (2 * width) * (2 * width);
  const Value right = min(left + width, n);
  const Value end = min(right + width, n);
  const Value rank = i[a] - left;
  const auto item = [&](Value place) { return in_row(order.at(replaced(i, a, in_row(place, n))), n); };
  const auto right_wins = [&](Value taken, Value rest) { return precedes(i, item(right + rest), item(left + taken)); };

  const Value range = tuple({cast(i64, max(rank - (end - right), 0)), cast(i64, min(rank, right - left))});
  const auto is_open = [](Value bounds) { return bounds.member(0) < bounds.member(1); };
  const Value found = fold(axis("probe", 64), range, is_open, [&](Value bounds) {
    const auto [low, high] = unpack<2>(bounds);
    const Value middle = (low + high) / 2;
    const Value too_many = right_wins(middle, rank - middle - 1);
    return tuple({select(too_many, low, middle + 1), select(too_many, middle, high)});
  });
  const Value taken = local("search", compute(i, found.member(0))).at(i);
  const Value rest = rank - taken;
  const Value from_right = left + taken >= right || (right + rest < end && right_wins(taken, rest));
  return local("merge", compute(i, cast(i64, item(select(from_right, right + rest, left + taken)))));
}

/// For each row along axis `a`, the places of its items in order. It is stable.
Value sorted_order(const Values& shape, int a, Precedes precedes) {
  const Value unsorted = tabulate(shape, [&](const Values& i) { return cast(i64, i[a]); });
  const auto is_unsorted = [&](Value state) { return state.member(1) < shape[a]; };
  const Value last = fold(axis("pass", 64), tuple({unsorted, cast(i64, 1)}), is_unsorted, [&](Value state) {
    return tuple({merge_runs(state.member(0), a, whole(state.member(1)), precedes), 2 * state.member(1)});
  });
  return local("order", last.member(0));
}

/// The first `count` places of that order, by one pass over the row for each.
Value leading_order(const Values& shape, int a, Value count, Precedes precedes) {
  const Values rows = replaced(shape, a, 1);
  const Value picks = scan(axis("rank", count), full(rows, cast(i64, -1)), [&](Value previous) {
    return tabulate(rows, [&](const Values& i) {
      const Value last = whole(previous.at(i));
      const Value k = axis("k", shape[a]);
      const Value picked = in_row(last, shape[a]);
      const Value is_later = last < 0 || precedes(i, picked, k) || (last < k && !precedes(i, k, picked));
      return fold(k, cast(i64, -1), [&](Value best) {
        return select(is_later && (best < 0 || precedes(i, k, in_row(best, shape[a]))), k, best);
      });
    });
  });
  local("picks", picks);
  return tabulate(replaced(shape, a, count),
                  [&](const Values& i) { return picks.at(inserted(replaced(i, a, 0), 0, i[a])); });
}

auto by_value(Value x, int a, bool descending) {
  return [=](const Values& i, Value first, Value second) {
    return is_less(x.at(replaced(i, a, descending ? second : first)),
                   x.at(replaced(i, a, descending ? first : second)));
  };
}

Value argsort(Numeric x, int64_t along, bool descending) {
  const int a = position_of(along, x.rank());
  return sorted_order(x.shape(), a, by_value(x, a, descending));
}

Value sort(Numeric x, int64_t along, bool descending) {
  return take_along_axis(x, argsort(x, along, descending), {.axis = along});
}

Value top_k(Numeric input, Value k, int64_t along, bool largest) {
  constexpr int kMostPasses = 32;
  const int a = position_of(along, input.rank());
  k = whole(sole(k, "'k'"));
  const Value x = require(input, k >= 0 && k <= input.extent(a),
                          fmt::format("top_k: cannot take {} of {}", k.describe(), input.extent(a).describe()));
  const Value count = k.as_int() ? k : bounded(k, x.extent(a));
  const Value order = provably(count <= kMostPasses) ? leading_order(x.shape(), a, count, by_value(x, a, largest))
                                                     : sorted_order(x.shape(), a, by_value(x, a, largest));
  const Value indices = tabulate(replaced(x.shape(), a, count), [&](const Values& i) { return order.at(i); });
  return tuple({take_along_axis(x, indices, {.axis = a}), indices});
}

Value flatnonzero(Numeric x) {
  const Value flags = cast(boolean, flatten(x));
  const Value n = flags.extent(0);
  const Value before = cumsum(flags, {.axis = 0, .exclusive = true});
  // What is not selected is written to one spare place.
  const Value k = axis("k", n);
  const Value spare = zeros(list({n + 1}), {.dtype = i64});
  const Value places = local("places", scatter(k, spare, list({select(flags(k), before(k), n)}), cast(i64, k)));
  const Value i = axis("i0", bounded(local("count", sum(flags)), n));
  return compute(i, places(i));
}

Value nonzero(Numeric x) {
  const Value places = tdsl::flatnonzero(x);
  return tabulate({x.rank(), places.extent(0)}, [&](const Values& i) {
    const Values index = unravel(whole(places(i[1])), x.shape());
    Value member = 0;
    for (int a = 0; a < x.rank(); ++a) member = select(i[0] == a, index[a], member);
    return cast(i64, member);
  });
}

Value compress(Numeric condition, Numeric x, Value along) {
  expect_rank(condition, 1, "the condition");
  return take(x, tdsl::flatnonzero(condition), {.axis = along});
}

/// Whether one row of a matrix comes before another, by the first column in which they differ.
Value row_precedes(Value rows, Value first, Value second) {
  const Value k = axis("k", rows.extent(1));
  const auto is_tied = [](Value verdict) { return verdict == 0; };
  return fold(k, cast(i32, 0), is_tied, [&](Value) {
           return cast(i32, is_less(rows(second, k), rows(first, k))) -
                  cast(i32, is_less(rows(first, k), rows(second, k)));
         }) < 0;
}

/// The permutation that undoes `order`, carrying `values`: `result[order[i]] = values[i]`.
Value put_back(Value order, Value values) {
  return put_along_axis(zeros(order.shape(), {.dtype = i64}), order, values, {.axis = 0});
}

Value unique(Numeric x, std::optional<int64_t> along, bool sorted) {
  if (!along) return unique(flatten(x), 0, sorted);
  const int a = position_of(*along, x.rank());
  const Value n = x.extent(a);
  const Value rows = reshape(moveaxis(x, a, 0), {n, product(without(x.shape(), a))});
  const Value order = sorted_order(
      Values(1, n), 0, [&](const Values&, Value first, Value second) { return row_precedes(rows, first, second); });
  const Value i = axis("i0", n);
  const Value is_new = local("is_new", compute(i, i == 0 || row_precedes(rows, whole(order(i - 1)), whole(order(i)))));
  const Value starts = tdsl::flatnonzero(is_new);
  const Value g = axis("i0", starts.extent(0));
  Value counts = compute(g, select(g + 1 < starts.extent(0), starts(g + 1), n) - starts(g));
  Value firsts = take(order, starts);
  Value inverse = put_back(order, cumsum(is_new) - 1);
  if (!sorted) {
    const Value arrival = tdsl::argsort(firsts);
    firsts = take(firsts, arrival);
    counts = take(counts, arrival);
    inverse = take(put_back(arrival, compute(g, cast(i64, g))), inverse);
  }
  return tuple({take(x, firsts, {.axis = a}), firsts, inverse, counts});
}

}  // namespace

Operators sorting_operators() {
  return {
      {"sort(x; axis=-1, descending=false)", "Sorts along an axis. It is stable, and NaN counts as greatest.", sort},
      {"argsort(x; axis=-1, descending=false)", "The indices that `sort` takes.", argsort},
      {"top_k(x, k; axis=-1, largest=true)", "`(values, indices)` of the `k` greatest or least, in order.", top_k},
      {"flatnonzero(x)", "The positions in the flattened tensor of what is not zero. The data decides its length.",
       flatnonzero},
      {"nonzero(x)", "The same as indices: `[rank, count]`.", nonzero},
      {"compress(condition, x; axis?)", "The slices along an axis, or the elements, where a vector is true.", compress},
      {"unique(x; axis?, sorted=true)",
       "`(values, first indices, inverse indices, counts)` of the distinct slices or elements, sorted or in order of "
       "appearance.",
       unique},
  };
}

}  // namespace tdsl::ops
