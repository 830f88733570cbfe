// Attention whose memory of the past is one matrix for each head, updated at each step.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

Value linear_attention(Real q, Real keys, Real values, Real state, Real decay, Real beta, Numeric scale) {
  expect_rank(q, 4, "the queries");
  expect_rank(values, 4, "the values");
  const Value batch = q.extent(0);
  const Value steps = q.extent(2);
  const Value heads = values.extent(1);
  const Value k = expect_shape(keys, {batch, heads, steps, q.extent(3)}, "the keys");
  const Value v = require(expect_shape(values, replaced(k.shape(), 3, values.extent(3)), "the values"),
                          q.extent(1) % heads == 0, "the values have heads that do not divide the queries'");
  const Values shape = {batch, heads, k.extent(3), v.extent(3)};
  const Value first = state.is_none() ? zeros(shape, {.dtype = q.dtype()}) : expect_shape(state, shape, "the state");
  const Value gates = decay.is_none() ? none : exp(broadcastable(decay, k.shape(), "the decay"));
  const Value rates = beta.is_none() ? none : broadcastable(beta, replaced(k.shape(), 3, 1), "'beta'");

  const auto advance = [&](Value memory, Value t) {
    const auto kept = [&](const Values& i) {
      return gates.is_none() ? memory.at(i) : memory.at(i) * read_broadcast(gates, {i[0], i[1], t, i[2]});
    };
    const Value written = local("written", tabulate(without(shape, 2), [&](const Values& i) {
                                  const Value value = v(i[0], i[1], t, i[2]);
                                  if (rates.is_none()) return value;
                                  const Value d = axis("d", shape[2]);
                                  const Value recalled = sum_over(d, kept(inserted(i, 2, d)) * k(i[0], i[1], t, d));
                                  return read_broadcast(rates, {i[0], i[1], t, 0}) * (value - recalled);
                                }));
    return local("memory", tabulate(shape, [&](const Values& i) {
                   return kept(i) + k(i[0], i[1], t, i[2]) * written(i[0], i[1], i[3]);
                 }));
  };
  const Value factor = cast(q.dtype(), scale.is_none() ? rsqrt(q.extent(3) * 1.0) : sole(scale, "the scale"));
  const auto answers = [&](Value memory, Value t) {
    return tabulate({batch, q.extent(1), v.extent(3)}, [&](const Values& i) {
      const Value d = axis("d", shape[2]);
      return factor * sum_over(d, q(i[0], i[1], t, d) * memory(i[0], i[1] / (q.extent(1) / heads), d, i[2]));
    });
  };

  // Each result has a loop of its own, so that the states of all steps are only stored for a caller who reads them.
  const Value t = axis("t", steps);
  const Value blank = zeros({batch, q.extent(1), v.extent(3)}, {.dtype = q.dtype()});
  const Value results = scan(t, tuple({first, blank}), [&](Value carried) {
                          const Value memory = advance(carried.member(0), t);
                          return tuple({memory, answers(memory, t)});
                        }).member(1);
  const auto next = [&](Value memory) { return advance(memory, t); };
  return tuple({moveaxis(results, 0, 2), fold(t, first, next), scan(t, first, next)});
}

}  // namespace

Operators linear_attention_operators() {
  return {
      in_f32(
          {"linear_attention(q, k, v; state?, decay?, beta?, scale?)",
           "Over `[batch, heads, length, width]`. Each step multiplies the rows of a state `[batch, heads, key width, "
           "value width]` by `exp(decay)`, adds the outer product of its key and value, and gives `q @ state * scale`. "
           "With `beta` the value becomes `beta * (v - k @ state)`, which is the delta rule. Gives the results, the "
           "last "
           "state, and the state after each step.",
           linear_attention}),
  };
}

}  // namespace tdsl::ops
