#include "tensor/ops/ordering.h"

namespace tdsl::ops {
namespace {

/// A merge goes through so many places one after another, and does all such stretches side by side.
constexpr int kStretch = 16;
/// Up to so many items are found sooner by one pass over the row for each than by sorting it.
constexpr int kMostPasses = 64;
constexpr int kPlaceBits = 31;
constexpr int64_t kPastKeys = int64_t{1} << 62;

Value length_of(Value rows) { return rows.extent(-1); }
Values rows_of(const Values& index) { return part(index, 0, static_cast<int>(index.size()) - 1); }
Values along(Values row, Value place) {
  row.push_back(place);
  return row;
}

/// A place that is known to lie in a row of `count`, in a form that proves it, so that reads at it need no check.
Value in_row(Value place, Value count) { return clamp(whole(place), 0, count - 1); }

/// One place of the result of joining sorted runs in pairs. Their `width` is a power of two.
class Merge {
 public:
  Merge(Value items, Values row, Value place, Value width, Precedes precedes)
      : items_(items),
        row_(std::move(row)),
        precedes_(precedes),
        left_(place & -(2 * width)),
        right_(min(left_ + width, length_of(items))),
        end_(min(right_ + width, length_of(items))),
        rank_(place - left_) {}

  /// How many of the items before this place come from the left run, by a binary search.
  Value search() const {
    const Value range = tuple({cast(i64, max(rank_ - (end_ - right_), 0)), cast(i64, min(rank_, right_ - left_))});
    const auto is_open = [](Value bounds) { return bounds.member(0) < bounds.member(1); };
    const auto halve = [&](Value bounds) {
      const auto [low, high] = unpack<2>(bounds);
      const Value middle = (low + high) >> 1;
      const Value too_many = precedes_(row_, item(right_ + rank_ - middle - 1), item(left_ + middle));
      return tuple({select(too_many, low, middle + 1), select(too_many, middle, high)});
    };
    return fold(axis("probe", 64), range, is_open, halve).member(0);
  }

  /// From that count, the one for the next place, and the item here.
  Value step(Value count) const {
    const Value taken = select(rank_ == 0, 0, count);
    const Value left = left_ + taken;
    const Value right = right_ + rank_ - taken;
    const Value from_right = (left >= right_) | ((right < end_) & precedes_(row_, item(right), item(left)));
    return tuple({taken + cast(i64, !from_right), select(from_right, item(right), item(left))});
  }

 private:
  Value item(Value place) const { return items_.at(along(row_, in_row(place, length_of(items_)))); }

  Value items_;
  Values row_;
  Precedes precedes_;
  Value left_;
  Value right_;
  Value end_;
  Value rank_;
};

Value merge_runs(Value items, Value width, Precedes precedes) {
  const Values shape = along(rows_of(items.shape()), ceil_div(length_of(items), kStretch));
  const auto merge_at = [&](const Values& i, Value offset) {
    return Merge(items, rows_of(i), i.back() * kStretch + offset, width, precedes);
  };
  const Value starts = local("search", tabulate(shape, [&](const Values& i) { return merge_at(i, 0).search(); }));
  const Value offset = axis("offset", kStretch);
  const Value steps = scan(offset, tuple({starts, starts}), [&](Value state) {
    const Values i = axes_over(shape);
    return compute(i, merge_at(i, offset).step(state.member(0).at(i)));
  });
  const Value merged = local("merge", steps.member(1));
  return tabulate(items.shape(), [&](const Values& i) {
    return merged.at(inserted(along(rows_of(i), i.back() / kStretch), 0, i.back() % kStretch));
  });
}

/// Rows of `i64` items, each in a stable order.
Value merge_sorted(Value items, Precedes precedes) {
  const Value pass = axis("pass", 48);
  const Value width = whole(cast(i64, 1) << pass);
  return local("order", fold(
                            pass, items, [&](Value) { return width < length_of(items); },
                            [&](Value state) { return merge_runs(state, width, precedes); }));
}

/// A number in the range of `i32` that is in the order of `is_less`, for a value of at most 32 bits.
Value rank_of(Value value) {
  if (!is_float(value.dtype())) return cast(i64, value) + (value.dtype() == u32 ? INT32_MIN : 0);
  const Value bits = bitcast(widened(value), i32);
  const Value magnitude = bits & INT32_MAX;
  constexpr int32_t kInfinity = 0x7f800000;
  return cast(i64, select(magnitude > kInfinity, INT32_MAX, select(bits < 0, -magnitude, magnitude)));
}

/// Each value's rank and place in one number, so that no two in a row are equal and the least comes first.
Value keys_of(Value x, bool descending) {
  return local("keys", tabulate(x.shape(), [&](const Values& i) {
                 const Value rank = rank_of(x.at(i));
                 return (descending ? -1 - rank : rank) * (int64_t{1} << kPlaceBits) + i.back();
               }));
}

Value place_in(Value key) { return key & ((int64_t{1} << kPlaceBits) - 1); }

/// The `count` least keys of each row, in order.
Value least_keys(Value keys, Value count) {
  const Values rows = rows_of(keys.shape());
  if (!provably(count <= kMostPasses)) {
    const Value sorted = merge_sorted(keys, [](const Values&, Value first, Value second) { return first < second; });
    return tabulate(along(rows, count), [&](const Values& i) { return sorted.at(i); });
  }
  const Value picks = scan(axis("rank", count), full(rows, cast(i64, -kPastKeys - 1)), [&](Value previous) {
    return tabulate(rows, [&](const Values& i) {
      const Value k = axis("k", length_of(keys));
      const Value key = keys.at(along(i, k));
      return min_over(k, select(key > read(previous, i), key, kPastKeys));
    });
  });
  local("picks", picks);
  return tabulate(along(rows, count), [&](const Values& i) { return picks.at(inserted(rows_of(i), 0, i.back())); });
}

/// A shorter row that still has the `count` least keys. The row is dealt out to groups, and those keys lie in the
/// `count` groups whose own least are least. Of n keys, that leaves two choices among the square root of n * count.
Value contenders(Value keys, Value count) {
  const Values rows = rows_of(keys.shape());
  const Value n = length_of(keys);
  const Value size = whole(clamp(cast(i64, sqrt(cast(f64, n / max(count, 1)))), 1, 1 << 16));
  const Value groups = ceil_div(n, size);
  const auto member = [&](const Values& row, Value group, Value j) {
    const Value place = j * groups + group;
    return select(place >= 0 && place < n, keys.at(along(row, place)), kPastKeys);
  };
  const Value firsts = local("firsts", tabulate(along(rows, groups), [&](const Values& i) {
                               const Value j = axis("j", size);
                               return min_over(j, member(rows_of(i), i.back(), j));
                             }));
  const Value best = local("groups", place_in(least_keys(firsts, count)) % groups);
  const Value members = tabulate(along(along(rows, count), size), [&](const Values& i) {
    return member(rows_of(rows_of(i)), whole(best.at(rows_of(i))), i.back());
  });
  return reshape(local("contenders", members), along(rows, count * size));
}

}  // namespace

Value is_less(Value a, Value b) {
  if (a.dtype() == boolean) return !a && b;
  return is_float(a.dtype()) ? a < b || (isnan(b) && !isnan(a)) : a < b;
}

Value sorted_places(const Values& shape, Precedes precedes) {
  const Value unsorted = tabulate(shape, [&](const Values& i) { return cast(i64, i.back()); });
  return merge_sorted(unsorted, [&](const Values& row, Value first, Value second) {
    return precedes(row, in_row(first, shape.back()), in_row(second, shape.back()));
  });
}

Value leading_places(Value x, Value count, bool descending) {
  x = settle(x);
  const Value n = length_of(x);
  if (size_of(x.dtype()) > 4) {
    const Value order = sorted_places(x.shape(), [&](const Values& row, Value first, Value second) {
      return is_less(x.at(along(row, descending ? second : first)), x.at(along(row, descending ? first : second)));
    });
    return tabulate(along(rows_of(x.shape()), count), [&](const Values& i) { return order.at(i); });
  }
  x = require(x, n <= kLongestRow, fmt::format("cannot sort a row of more than {} items", kLongestRow));
  const Value keys = keys_of(x, descending);
  const bool takes_few =
      !provably(n <= 128) && !provably(n < 8 * count) && !provably(n == count) && !provably(count <= 1);
  return place_in(least_keys(takes_few ? contenders(keys, count) : keys, count));
}

}  // namespace tdsl::ops
