// Sorting, and results whose size depends on the data.
#include "tensor/ops/operator.h"
#include "tensor/ops/ordering.h"

namespace tdsl::ops {
namespace {

Value leading_along(Value x, int a, Value count, bool descending) {
  return moveaxis(leading_places(moveaxis(x, a, -1), count, descending), -1, a);
}

Value argsort(Numeric x, int64_t along, bool descending) {
  const int a = position_of(along, x.rank());
  return leading_along(x, a, x.extent(a), descending);
}

Value sort(Numeric x, int64_t along, bool descending) {
  return take_along_axis(x, argsort(x, along, descending), {.axis = along});
}

Value top_k(Numeric input, Value k, int64_t along, bool largest) {
  const int a = position_of(along, input.rank());
  k = whole(sole(k, "'k'"));
  const Value x = require(
      input, k >= 0 && k <= input.extent(a),
      fmt::format("top_k: cannot take {} of {}", k.as_int() ? k.describe() : "'k'", input.extent(a).describe()));
  const Value indices = leading_along(x, a, k.as_int() ? k : bounded(k, x.extent(a)), largest);
  return tuple({take_along_axis(x, indices, {.axis = a}), indices});
}

/// The places at which a vector is true.
Value places_of(Value flags) {
  const Value n = flags.extent(0);
  const Value before = cumsum(flags, {.axis = 0, .exclusive = true});
  // What is not selected is written to one spare place.
  const Value k = axis("k", n);
  const Value spare = zeros(list({n + 1}), {.dtype = i64});
  const Value places = local("places", scatter(k, spare, list({select(flags(k), before(k), n)}), cast(i64, k)));
  const Value i = axis("i0", bounded(local("count", sum(flags)), n));
  return compute(i, places(i));
}

// Finding places goes one flag at a time, so it is only done in the blocks that have any.
Value flatnonzero(Numeric x) {
  constexpr int kBlock = 32;
  const Value flags = cast(boolean, flatten(x));
  const Value n = flags.extent(0);
  if (provably(n <= 8 * kBlock)) return places_of(flags);
  const Value j = axis("j", kBlock);
  const auto flag = [&](Value block) {
    const Value place = block * kBlock + j;
    return place >= 0 && place < n && flags(place);
  };
  const Value b = axis("b", ceil_div(n, kBlock));
  const Value blocks = local("blocks", places_of(local("any", compute(b, any_over(j, flag(b))))));
  const Value m = axis("b", blocks.extent(0));
  const Value found = places_of(flatten(local("flags", compute({m, j}, flag(whole(blocks(m)))))));
  const Value i = axis("i0", bounded(found.extent(0), n));
  return compute(i, blocks(found(i) / kBlock) * kBlock + found(i) % kBlock);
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
  const auto precedes = [&](const Values&, Value first, Value second) { return row_precedes(rows, first, second); };
  const Value order = x.rank() == 1 ? tdsl::argsort(x) : sorted_places(Values(1, n), precedes);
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
