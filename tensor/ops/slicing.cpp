// Taking tensors apart, and putting them together.
#include <algorithm>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

constexpr int64_t kMaxParts = 1 << 16;

Values first_axes(size_t count) {
  Values axes;
  for (size_t a = 0; a < count; ++a) axes.emplace_back(a);
  return axes;
}

Values one_for_each(Value values, size_t count, std::string_view what) {
  Values result = wholes(values);
  if (values.kind() == Value::Kind::Scalar) result.resize(count, result.front());
  if (result.size() != count) fail("'{}' must have {} members, and is {}", what, count, values.describe());
  return result;
}

/// A slice's start or stop as a place on the axis, by NumPy's rules.
Value slice_bound(Value bound, Value extent, Value forwards) {
  const Value low = select(forwards, 0, -1);
  const Value high = extent + low;
  if (provably(bound >= ir::kMaxExtent)) return high;
  if (provably(bound < -ir::kMaxExtent)) return low;
  return whole(select(bound < 0, max(bound + extent, low), min(bound, high)));
}

Value strided_slice(Numeric x, Value start, Value stop, Value axes, Value step) {
  const Values starts = wholes(start);
  const Values stops = one_for_each(stop, starts.size(), "stop");
  const Values steps = one_for_each(step, starts.size(), "step");
  const Positions cut =
      positions_of(x, axes.is_none() ? first_axes(starts.size()) : one_for_each(axes, starts.size(), "axes"), x.rank());
  Value source = cut.x;
  Values shape;
  Values firsts;
  Values strides;
  for (int a = 0; a < x.rank(); ++a) {
    const Value extent = x.extent(a);
    const Value stride = whole(clamp(cut.pick(a, steps, 1), -ir::kMaxExtent, ir::kMaxExtent));
    source = require(source, stride != 0, "a slice's step is 0");
    const Value first = slice_bound(cut.pick(a, starts, 0), extent, stride > 0);
    const Value last = slice_bound(cut.pick(a, stops, INT64_MAX), extent, stride > 0);
    shape.push_back(bounded(max(ceil_div(select(stride > 0, last - first, first - last), abs(stride)), 0), extent));
    firsts.push_back(first);
    strides.push_back(stride);
  }
  return tabulate(shape, [&](Values i) {
    for (int a = 0; a < x.rank(); ++a) i[a] = firsts[a] + i[a] * strides[a];
    return read(source, i);
  });
}

Value flip(Numeric x, Value axes) {
  const Positions flipped = positions_of(x, axes.is_none() ? Value(first_axes(x.rank())) : axes, x.rank());
  return tabulate(x.shape(), [&](Values i) {
    for (int a = 0; a < x.rank(); ++a) i[a] = select(flipped.holds(a), x.extent(a) - 1 - i[a], i[a]);
    return read(flipped.x, i);
  });
}

Value roll(Numeric x, Value shift, int64_t along) {
  const int a = position_of(along, x.rank());
  return tabulate(x.shape(),
                  [&](const Values& i) { return x.at(replaced(i, a, (i[a] - whole(shift)) % x.extent(a))); });
}

Values tensors_in(Value tensors) {
  Values parts = tensors.items();
  if (parts.empty()) fail("there must be at least one tensor");
  for (Value& piece : parts) piece = numeric(piece);
  return unify("joining", parts);
}

/// The element at `i` of `parts[first..last)`, which begin at `starts` along axis `a`. A few parts make a chain of
/// selects; many are halved first, so that the depth stays small.
Value read_joined(const Values& parts, const Values& starts, int first, int last, const Values& i, int a) {
  constexpr int kLongestChain = 16;
  if (last - first == 1) return parts[first].at(replaced(i, a, i[a] - starts[first]));
  const int middle = last - first > kLongestChain ? (first + last) / 2 : first + 1;
  const Value before = read_joined(parts, starts, first, middle, i, a);
  return select(i[a] < starts[middle], before, read_joined(parts, starts, middle, last, i, a));
}

Value concat(Value tensors, int64_t along) {
  const Values all = tensors_in(tensors);
  const int a = position_of(along, all.front().rank());
  const Values shape = all.front().shape();
  Values parts;
  Values starts;
  Value total = 0;
  for (const Value piece : all) {
    expect_rank(piece, all.front().rank(), "each tensor");
    const Value checked = expect_shape(piece, replaced(shape, a, piece.extent(a)), "a tensor to be joined");
    if (piece.extent(a).as_int() == 0) continue;
    parts.push_back(checked);
    starts.push_back(total);
    total = whole(total + piece.extent(a));
  }
  if (parts.size() <= 1) return parts.empty() ? all.front() : parts.front();
  return tabulate(replaced(shape, a, total),
                  [&](const Values& i) { return read_joined(parts, starts, 0, static_cast<int>(parts.size()), i, a); });
}

Value stack(Value tensors, int64_t along) {
  Values parts = tensors_in(tensors);
  for (Value& piece : parts) piece = unsqueeze(piece, along);
  return concat(parts, along);
}

/// As `wholes`, which is for lists that go by axes and so takes fewer.
Values one_for_each_part(Value values) {
  Values result = values.kind() == Value::Kind::Scalar ? Values(1, values) : values.items();
  if (std::ssize(result) > kMaxParts) fail("there must be 1 to {} parts, not {}", kMaxParts, result.size());
  for (Value& item : result) item = whole(item);
  return result;
}

Values lengths_of_parts(Value extent, Value parts) {
  if (parts.kind() == Value::Kind::Scalar) {
    const auto count = argument<int64_t>({"parts", parts});
    if (count < 1 || count > kMaxParts) fail("there must be 1 to {} parts, not {}", kMaxParts, count);
    Values lengths(count, whole(extent / count));
    return lengths;
  }
  Values lengths;
  Value start = 0;
  for (const Value cut : joined(one_for_each_part(parts), Values(1, extent))) {
    const Value end = slice_bound(cut, extent, true);
    lengths.push_back(end - start);
    start = end;
  }
  return lengths;
}

Value split(Numeric x, Value parts, int64_t along, Value sizes) {
  if (parts.is_none() == sizes.is_none()) fail("give either 'parts' or 'sizes'");
  const int a = position_of(along, x.rank());
  const Value extent = x.extent(a);
  const Values lengths = sizes.is_none() ? lengths_of_parts(extent, parts) : one_for_each_part(sizes);
  Value total = 0;
  Value valid = true;
  for (const Value length : lengths) {
    total = whole(total + length);
    valid = valid && length >= 0;
  }
  const Value source = require(x, valid && total == extent,
                               fmt::format("split: an extent of {} cannot be cut into {}{}", extent.describe(),
                                           (sizes.is_none() ? parts : sizes).describe(),
                                           parts.kind() == Value::Kind::Scalar ? " equal parts" : ""));
  Values results;
  Value start = 0;
  for (const Value length : lengths) {
    const Value fitted = length.as_int() || sizes.is_none() ? length : bounded(length, extent);
    results.push_back(tabulate(replaced(x.shape(), a, fitted),
                               [&](const Values& i) { return source.at(replaced(i, a, start + i[a])); }));
    start = whole(start + length);
  }
  return tuple(results);
}

/// Where a place outside an axis takes its value from.
Value fold_back(Value place, Value extent, std::string_view mode) {
  const Value nearest = clamp(place, 0, extent - 1);
  if (mode == "edge") return nearest;
  const Value period = mode == "wrap" ? extent : mode == "reflect" ? max(2 * extent - 2, 1) : 2 * extent;
  const Value phase = place % period;
  const Value folded = mode == "wrap" ? phase : min(phase, mode == "reflect" ? period - phase : period - 1 - phase);
  // The test lets the inside be a plain copy.
  return select(place >= 0 && place < extent, nearest, folded);
}

Value pad(Numeric x, Value before, Value after, Numeric value, std::string_view mode, Value axes) {
  const Positions padded = positions_of(x, axes.is_none() ? Value(first_axes(x.rank())) : axes, x.rank());
  const Values befores = one_for_each(before, padded.positions.size(), "before");
  const Values afters = one_for_each(after, padded.positions.size(), "after");
  for (const Value margin : joined(befores, afters)) {
    if (provably(margin > ir::kMaxExtent || margin < -ir::kMaxExtent)) {
      fail("the margin {} is past the limit of 2^48", margin.describe());
    }
  }
  const auto is_zero = [](Value margin) { return margin.as_int() == 0; };
  if (std::ranges::all_of(befores, is_zero) && std::ranges::all_of(afters, is_zero)) return padded.x;

  // Negative margins crop first, so the others are filled from what is kept.
  Values shape;
  Values skipped;
  Values kept;
  Value source = padded.x;
  for (int a = 0; a < x.rank(); ++a) {
    shape.push_back(padded.pick(a, befores, 0) + x.extent(a) + padded.pick(a, afters, 0));
    skipped.push_back(whole(max(-padded.pick(a, befores, 0), 0)));
    kept.push_back(whole(x.extent(a) - skipped[a] + min(padded.pick(a, afters, 0), 0)));
    if (mode != "constant" && !provably(kept[a] == x.extent(a)))
      source = require(source, kept[a] > 0 || shape[a] == 0, "pad: cropping leaves nothing to fill the margins from");
  }
  const Value fill = value.is_none() ? (x.dtype() == boolean ? Value(false) : Value(0)) : sole(value, "the value");
  return tabulate(shape, [&](Values i) {
    Value inside = true;
    for (int a = 0; a < x.rank(); ++a) {
      const Value head = padded.pick(a, befores, 0);
      const bool grows_before = !provably(head <= 0);
      const bool grows_after = !provably(padded.pick(a, afters, 0) <= 0);
      i[a] = i[a] - head;
      if (mode != "constant") {
        if (grows_before || grows_after) i[a] = skipped[a] + fold_back(i[a] - skipped[a], kept[a], mode);
        continue;
      }
      if (grows_before) inside = inside && i[a] >= 0;
      if (grows_after) inside = inside && i[a] < x.extent(a);
    }
    if (mode == "constant" && product(x.shape()).as_int() == 0) return meet(fill, x.dtype());
    return select(inside, source.at(i), fill);
  });
}

Value center_crop_pad(Numeric x, Value target, Value axes) {
  const Values sizes = wholes(target);
  const Positions fitted =
      positions_of(x, axes.is_none() ? first_axes(sizes.size()) : one_for_each(axes, sizes.size(), "axes"), x.rank());
  Values before;
  Values after;
  for (int a = 0; a < x.rank(); ++a) {
    const Value growth = fitted.pick(a, sizes, x.extent(a)) - x.extent(a);
    before.push_back(trunc_divide(growth, 2));
    after.push_back(growth - before.back());
  }
  return tdsl::pad(fitted.x, {.before = before, .after = after});
}

template <bool kUpper>
Value triangle(Numeric x, Value diagonal) {
  expect_rank_from(x, 2, "the input");
  const Value k = whole(sole(diagonal, "the diagonal"));
  return tabulate(x.shape(), [&](const Values& i) {
    const Value offset = i.back() - i[i.size() - 2];
    return select(kUpper ? offset >= k : offset <= k, x.at(i), cast(x.dtype(), 0));
  });
}

Value reverse_sequence(Numeric x, Numeric lengths, int64_t along, int64_t batch_axis) {
  const int a = position_of(along, x.rank());
  const int b = position_of(batch_axis, x.rank());
  if (a == b) fail("the two axes must differ");
  const Value counts = expect_shape(lengths, Values(1, x.extent(b)), "'lengths'");
  return tabulate(x.shape(), [&](const Values& i) {
    const Value length = whole(counts(i[b]));
    return x.at(replaced(i, a, select(i[a] < length, length - 1 - i[a], i[a])));
  });
}

}  // namespace

Operators slicing_operators() {
  return {
      {"strided_slice(x, start, stop; axes?, step=1)",
       "`x[start:stop:step]` on each of `axes`, by default the first ones. All four lists may come from data.",
       strided_slice},
      {"concat(tensors; axis=0)", "Joins a list of tensors along an axis.", concat},
      {"stack(tensors; axis=0)", "Joins a list of tensors along a new axis.", stack},
      {"split(x, parts?; axis=0, sizes?)",
       "A tuple of pieces: `parts` equal ones, those between a list of cuts, or those of the given `sizes`.", split},
      {"pad(x; before=0, after=0, value?, mode=constant|reflect|symmetric|edge|wrap, axes?)",
       "Adds margins to each axis, or to each of `axes`. A negative margin crops, before any is filled. The value is "
       "zero by default.",
       pad},
      {"center_crop_pad(x, shape; axes?)", "Crops, or pads with zeros, about the centre.", center_crop_pad},
      {"flip(x, axis?)", "Reverses one axis or a list; by default all.", flip},
      {"roll(x, shift; axis)", "Moves elements along an axis, wrapping around.", roll},
      {"reverse_sequence(x, lengths; axis=0, batch_axis=1)", "Reverses the first `lengths[b]` steps of each sequence.",
       reverse_sequence},
      {"triu(x, diagonal=0)", "Zeros what lies below a diagonal of the last two axes.", triangle<true>},
      {"tril(x, diagonal=0)", "Zeros what lies above a diagonal of the last two axes.", triangle<false>},
  };
}

}  // namespace tdsl::ops
