// Attention over [batch, heads, length, width], and rotary position embeddings.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// Keys or values, checked against the queries.
Value shared_heads(Value x, Value queries, Value length, Value width, std::string_view what) {
  x = expect_shape(x, {queries.extent(0), x.extent(1), length, width}, what);
  return require(x, queries.extent(1) % x.extent(1) == 0,
                 fmt::format("{} have heads that do not divide the queries'", what));
}

/// Several query heads may share one head of `x`.
Value head_of(Value x, Value h) {
  const Value heads = wrap(to_expr(h).extent(), Typing::Untyped);
  return provably(heads == x.extent(1)) ? h : h / (heads / x.extent(1));
}

Value attention_scores(Real q, Real keys, Numeric mask, Numeric scale, bool causal, Numeric past, Numeric lengths,
                       double cap, std::optional<int64_t> behind, std::optional<int64_t> ahead) {
  expect_rank(q, 4, "the queries");
  expect_rank(keys, 4, "the keys");
  const Value k = shared_heads(keys, q, keys.extent(2), q.extent(3), "the keys");
  const Values shape = replaced(q.shape(), 3, k.extent(2));
  const Values axes = {axis("b", shape[0]), axis("h", shape[1]), axis("i", shape[2]), axis("j", shape[3])};
  const auto [b, h, i, j] = unpack<4>(axes);
  const Value d = axis("d", q.extent(3));
  const Value products =
      local("products", compute(axes, sum_over(d, widened(q(b, h, i, d)) * widened(k(b, head_of(k, h), j, d)))));

  const Value factor = scale.is_none() ? rsqrt(q.extent(3) * 1.0) : sole(scale, "the scale");
  Value score = products.at(axes) * cast(products.dtype(), factor);
  if (cap > 0) score = cap * tanh(score / cap);
  const Value place = i + whole(read_channel(per_channel(past, shape[0], "'past'"), b));
  const auto reach = [](int64_t keys) { return std::min(keys, ir::kMaxExtent); };
  if (behind.value_or(0) < 0 || ahead.value_or(0) < 0) fail("'behind' and 'ahead' may not be negative");
  Value visible = causal ? j <= place : Value(true);
  if (behind) visible = visible && j >= place - reach(*behind);
  if (ahead) visible = visible && j <= place + reach(*ahead);
  if (!lengths.is_none()) visible = visible && j < whole(read_channel(per_channel(lengths, shape[0], "'lengths'"), b));
  if (!mask.is_none()) {
    const Value entry = read_broadcast(broadcastable(mask, shape, "the mask"), axes);
    if (mask.dtype() == boolean) {
      visible = visible && entry;
    } else {
      score = score + widened(entry);
    }
  }
  return compute(axes, narrowed(select(visible, score, -kInf), q));
}

Value attention(Real q, Real k, Real values, Numeric mask, Numeric scale, bool causal, Numeric past, Numeric lengths,
                double cap, std::optional<int64_t> behind, std::optional<int64_t> ahead) {
  expect_rank(values, 4, "the values");
  const Value scores =
      local("scores", attention_scores(widened(q), widened(k), mask, scale, causal, past, lengths, cap, behind, ahead));
  const bool sees_first_key = mask.is_none() && lengths.is_none() && !behind && provably(past >= 0);
  const Value weights = softmax(scores, {.masked = !sees_first_key});
  const Value v = shared_heads(values, q, k.extent(2), values.extent(3), "the values");
  const Values axes = {axis("b", q.extent(0)), axis("h", q.extent(1)), axis("i", q.extent(2)), axis("d", v.extent(3))};
  const auto [b, h, i, d] = unpack<4>(axes);
  const Value j = axis("j", k.extent(2));
  // The unused part of a cache may hold anything, and a weight of 0 would not hide a NaN there.
  const auto of_member = [&, b = b](Value count) {
    return whole(read_channel(per_channel(count, q.extent(0), "it"), b));
  };
  const Value end = of_member(past) + q.extent(2);
  Value is_used = causal && !provably(end >= k.extent(2)) ? j < end : Value(true);
  if (!lengths.is_none()) is_used = is_used && j < of_member(lengths);
  const Value start = behind ? of_member(past) - std::min(*behind, ir::kMaxExtent) : Value(0);
  if (!provably(start <= 0)) is_used = is_used && j >= start;
  const Value value = select(is_used, widened(v(b, head_of(v, h), j, d)), 0);
  return narrowed(compute(axes, sum_over(j, weights(b, h, i, j) * value)), q);
}

Value rotary_embedding(Real x, Real cosines, Real sines, bool interleaved) {
  expect_rank_from(x, 1, "the input");
  expect_rank_from(cosines, 1, "the cosines");
  const int last = x.rank() - 1;
  const Value pairs = cosines.extent(-1);
  const Values table_shape = replaced(x.shape(), last, pairs);
  const Value c = broadcastable(cosines, table_shape, "the cosines");
  const Value s = broadcastable(sines, table_shape, "the sines");
  const Value source = require(x, 2 * pairs <= x.extent(last), "there are more angles than pairs to rotate");
  return tabulate(x.shape(), [&](const Values& i) {
    const Value d = i[last];
    const Value pair = interleaved ? d / 2 : d % pairs;
    const Value first = source.at(replaced(i, last, interleaved ? 2 * pair : pair));
    const Value second = source.at(replaced(i, last, interleaved ? 2 * pair + 1 : pair + pairs));
    const Value cosine = read_broadcast(c, replaced(i, last, pair));
    const Value sine = read_broadcast(s, replaced(i, last, pair));
    const Value turned =
        select(interleaved ? d % 2 == 0 : d < pairs, cosine * first - sine * second, sine * first + cosine * second);
    return select(d < 2 * pairs, turned, source.at(i));
  });
}

}  // namespace

Operators attention_operators() {
  return {
      {"attention(q, k, v; mask?, scale?, causal=false, past=0, lengths?, cap=0, behind?, ahead?)",
       "`softmax(attention_scores(q, k)) @ v`, over `[batch, heads, length, width]`. Keys and values may have fewer "
       "heads, each serving a run of the queries'. A query that may see no key gives zeros. Values past `lengths`, "
       "before "
       "the first query's window, or if `causal` past the last query, are not used.",
       attention},
      {"attention_scores(q, k; mask?, scale?, causal=false, past=0, lengths?, cap=0, behind?, ahead?)",
       "`q @ transpose(k) * scale`, by default over the root of the width. A positive `cap` makes that `cap * "
       "tanh(score / cap)`, and then a float mask is added. Query `i` stands at key `i + past`, where `past` may go by "
       "batch member. A score is `-inf` "
       "where a `bool` mask is false, past its batch member's `lengths`, if `causal` after the query, and over "
       "`behind` keys before it or `ahead` after.",
       attention_scores},
      in_f32(
          {"rotary_embedding(x, cos, sin; interleaved=false)",
           "Rotates pairs along the last axis, one for each angle: neighbours if `interleaved`, else half the rotated "
           "width apart.",
           rotary_embedding}),
  };
}

}  // namespace tdsl::ops
