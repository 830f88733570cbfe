// Reading and writing at indices that are data. Negative ones count from the end, and one out of range fails the call.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

void expect_indices(Value indices) {
  if (!is_integer(indices.dtype())) fail("indices must be integers, not {}", indices.describe());
}

/// Indices that are known and evenly spaced, as `first + step * i`: such a read is affine and needs no check.
std::optional<std::pair<int64_t, int64_t>> progression_of(Value indices) {
  if (indices.rank() != 1 || !indices.is_constant()) return std::nullopt;
  const Array known = indices.as_array().value_or(Array());
  if (known.size() == 0) return std::nullopt;
  const int64_t first = known.as_int(0);
  for (int64_t i = 0; i < known.size(); ++i) {
    const int64_t index = known.as_int(i);
    if ((index < 0) != (first < 0) || index > ir::kMaxExtent || index < -ir::kMaxExtent) return std::nullopt;
    if (i > 1 && index - known.as_int(i - 1) != known.as_int(1) - first) return std::nullopt;
  }
  return std::pair(first, known.size() > 1 ? known.as_int(1) - first : 0);
}

Value take(Numeric x, Numeric indices, std::optional<int64_t> along) {
  if (!along) return take(flatten(x), indices, 0);
  expect_indices(indices);
  const int a = position_of(*along, x.rank());
  const int end = a + indices.rank();
  const Values shape = x.shape();
  const auto progression = progression_of(indices);
  return tabulate(joined(joined(part(shape, 0, a), indices.shape()), part(shape, a + 1)), [&](const Values& i) {
    const Value place = progression ? from_end(progression->first, shape[a]) + progression->second * i[a]
                                    : from_end(read(indices, part(i, a, end)), shape[a]);
    return x.at(joined(part(i, 0, a), inserted(part(i, end), 0, place)));
  });
}

Value take_along_axis(Numeric x, Numeric indices, int64_t along) {
  expect_indices(indices);
  expect_rank(indices, x.rank(), "'indices'");
  const int a = position_of(along, x.rank());
  return tabulate(indices.shape(),
                  [&](const Values& i) { return x.at(replaced(i, a, from_end(indices.at(i), x.extent(a)))); });
}

/// The length of the index tuples that lie along the last axis.
int tuple_length(Value indices, int most) {
  expect_indices(indices);
  expect_rank_from(indices, 1, "'indices'");
  const int64_t length = indices.extent(-1).as_int().value_or(INT64_MAX);
  if (length > most) fail("the last extent of 'indices' must be known and at most {}, in {}", most, indices.describe());
  return static_cast<int>(length);
}

/// The index tuple at `where`, into the axes of `x` from `first` on.
Values tuple_at(Value indices, const Values& where, int length, Value x, int first) {
  Values index;
  for (int k = 0; k < length; ++k) {
    index.push_back(from_end(indices.at(joined(where, Values(1, k))), x.extent(first + k)));
  }
  return index;
}

Value gather_nd(Numeric x, Numeric indices, int64_t batch_axes) {
  if (batch_axes < 0 || batch_axes >= std::min(x.rank(), indices.rank())) fail("cannot share {} axes", batch_axes);
  const int shared = static_cast<int>(batch_axes);
  const int length = tuple_length(indices, x.rank() - shared);
  const int outer = indices.rank() - 1;
  const Value source = expect_shape(x, joined(part(indices.shape(), 0, shared), part(x.shape(), shared)), "the input");
  return tabulate(joined(part(indices.shape(), 0, outer), part(x.shape(), shared + length)), [&](const Values& i) {
    const Values place = tuple_at(indices, part(i, 0, outer), length, x, shared);
    return source.at(joined(joined(part(i, 0, shared), place), part(i, outer)));
  });
}

Value combiner(std::string_view combine) { return combine == "replace" ? none : Value(std::string(combine)); }

Value put_along_axis(Numeric x, Numeric indices, Numeric updates, int64_t along, std::string_view combine) {
  expect_indices(indices);
  expect_rank(indices, x.rank(), "'indices'");
  const int a = position_of(along, x.rank());
  const Value source = broadcastable(updates, indices.shape(), "'updates'");
  const Values i = axes_over(indices.shape());
  return scatter(i, x, replaced(i, a, from_end(indices.at(i), x.extent(a))), read_broadcast(source, i),
                 combiner(combine));
}

Value scatter_nd(Numeric x, Numeric indices, Numeric updates, std::string_view combine) {
  const int length = tuple_length(indices, x.rank());
  const int outer = indices.rank() - 1;
  const Values shape = joined(part(indices.shape(), 0, outer), part(x.shape(), length));
  const Value source = expect_shape(updates, shape, "'updates'");
  const Values i = axes_over(shape);
  return scatter(i, x, joined(tuple_at(indices, part(i, 0, outer), length, x, 0), part(i, outer)), read(source, i),
                 combiner(combine));
}

Value update_cache(Numeric cache, Numeric update, Numeric starts, int64_t along, bool circular) {
  const int a = position_of(along, cache.rank());
  if (a == 0) fail("the first axis is the batch, and cannot be the sequence");
  expect_rank(update, cache.rank(), "the update");
  const Values shape = replaced(cache.shape(), a, update.extent(a));
  const Value source = expect_shape(update, shape, "the update");
  const Value firsts = per_channel(starts, cache.extent(0), "'starts'");
  const Values i = axes_over(shape);
  const Value place = whole(read_channel(firsts, i[0])) + i[a];
  return scatter(i, cache, replaced(i, a, circular ? place % cache.extent(a) : place), source.at(i));
}

Value nll_loss(Real log_probabilities, Numeric targets, Real weights, Value ignore, std::string_view reduction) {
  expect_rank_from(log_probabilities, 2, "the input");
  expect_indices(targets);
  const Values shape = without(log_probabilities.shape(), 1);
  const Value labels = expect_shape(targets, shape, "'targets'");
  const Value scale = weights.is_none() ? cast(log_probabilities.dtype(), 1)
                                        : per_channel(weights, log_probabilities.extent(1), "'weights'");
  const auto weighted = [&](FunctionRef<Value(const Values&, Value)> term) {
    return tabulate(shape, [&](const Values& i) {
      const Value label = whole(labels.at(i));
      const Value counts = ignore.is_none() ? Value(true) : label != whole(ignore);
      return select(counts, read_channel(scale, label) * term(i, label), 0);
    });
  };
  const Value losses = local(
      "losses", weighted([&](const Values& i, Value label) { return -log_probabilities.at(inserted(i, 1, label)); }));
  if (reduction == "none") return losses;
  if (reduction == "sum") return sum(losses);
  const Value total = sum(losses);
  return total / sum(local("weights", weighted([](const Values&, Value) { return Value(1); })));
}

}  // namespace

Operators indexing_operators() {
  return {
      {"take(x, indices; axis?)",
       "The slices at `indices` along an axis, or the elements of the flattened tensor. Negative indices count from "
       "the end, here and in the rest of this family.",
       take},
      {"take_along_axis(x, indices; axis)", "For each element of `indices`, that of `x` with one index replaced by it.",
       take_along_axis},
      {"put_along_axis(x, indices, updates; axis, combine=replace|sum|prod|max|min)",
       "`x`, with `updates` written where `take_along_axis` would read.", put_along_axis},
      {"gather_nd(x, indices; batch_axes=0)", "The slices at the index tuples along the last axis of `indices`.",
       gather_nd},
      {"scatter_nd(x, indices, updates; combine=replace|sum|prod|max|min)",
       "`x`, with `updates` written where `gather_nd` would read.", scatter_nd},
      {"update_cache(cache, update, starts=0; axis=-2, circular=false)",
       "`cache`, with the update of batch member `b` written from `starts[b]` on along an axis.", update_cache},
      in_f32({"nll_loss(log_probabilities, targets, weights?; ignore?, reduction=mean|sum|none)",
              "The negative log likelihood of each target class, which indexes axis 1 and may not be negative.",
              nll_loss}),
  };
}

}  // namespace tdsl::ops
