#include "tensor/rewrite/flash.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/arith/facts.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/guard_reads.h"
#include "tensor/rewrite/horizon.h"
#include "tensor/rewrite/softmax.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Merging a block costs about as much as five of its keys.
constexpr int64_t kBlock = 256;
/// Where the last visible key differs from query to query, half of each one's last block is wasted.
constexpr int64_t kCausalBlock = 128;
/// Queries skip the keys before their windows in tiles of so many, as the scheduler cuts them.
constexpr int64_t kQueryTile = 128;

Exprs empty_state(DType type) { return empty_shifted(type, 2); }
Expr zero_like(Expr e) { return ir::real(e.type(), 0); }

/// A sum over no keys is 0. Those of any block have a finite peak, or else make NaN.
Expr weighted_mean(const Exprs& state) {
  return select(eq(state[0], ir::real(state[0].type(), -INFINITY)), zero_like(state[2]), state[2] / state[1]);
}

// Over (peak, sum of weights, sum of weighted values). They differ in which rows give 0 and not NaN.
constexpr ir::ReducerDefinition kAttend = {"attend", empty_state, combine_shifted, weighted_mean};
constexpr ir::ReducerDefinition kAttendUnlessHidden = {
    "attend_unless_hidden", empty_state, combine_shifted,
    [](const Exprs& state) { return select(eq(state[1], zero_like(state[1])), state[2], state[2] / state[1]); }};
constexpr ir::ReducerDefinition kAttendUnlessNan = {
    "attend_unless_nan", empty_state, combine_shifted, [](const Exprs& state) {
      return select(lt(zero_like(state[1]), state[1]), state[2] / state[1], zero_like(state[2]));
    }};

/// `sum[key](softmax(score) * value)`.
struct Attention {
  Expr node;
  Expr key;
  Expr score;
  Expr value;
  const ir::ReducerDefinition* reducer;
};

/// Looks through views and casts, as long as the weights are needed nowhere else.
Expr behind_weights(Expr e, const Definition& definition) {
  while (true) {
    if (e.is(Op::Cast) && is_float(e[0].dtype())) {
      e = e[0];
    } else if (const Expr element = definition_at(e, definition); element && definition.has_one_reader(e.tensor())) {
      e = element;
    } else {
      return e;
    }
  }
}

std::optional<Attention> attention_in(const Contraction& product, Expr weight, Expr value,
                                      const Definition& definition) {
  weight = behind_weights(weight, definition);
  Expr is_dropped;
  if (weight.is(Op::Select) && behind_reads(weight[1], definition) == zero_like(weight)) {
    is_dropped = behind_reads(weight[0], definition);
    if (is_dropped == ne(weight[2], weight[2])) is_dropped = ir::truth(true);
    weight = behind_reads(weight[2], definition);
  }
  if (!weight.is(Op::Div) || weight.dtype() != value.dtype()) return {};
  const std::optional<Exponential> power = Exponential::of(weight[0], definition);
  if (!power || holds(power->score, ir::kLoops) || depends_on(power->shift, product.axes[0])) return {};

  const auto peak = BoxReduction::of(behind_reads(power->shift, definition), ir::Reducer::Max);
  const auto total = BoxReduction::of(behind_reads(weight[1], definition), ir::Reducer::Sum);
  if (!peak || !total || depends_on(weight[1], product.axes[0]) || peak->term_over(product.axes) != power->score)
    return {};
  const Expr summed = total->term_over(product.axes);
  if (!summed || Exponential::of(summed, definition) != power) return {};

  Attention found{product.node, product.axes[0], power->score, value, &kAttend};
  if (!is_dropped) return found;
  found.reducer = is_true(is_dropped) ? &kAttendUnlessNan : &kAttendUnlessHidden;
  const bool tests_peak = is_dropped == eq(power->shift, ir::real(weight.type(), -INFINITY));
  return is_true(is_dropped) || tests_peak ? std::optional(found) : std::nullopt;
}

std::optional<Attention> attention_in(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || product->axes.size() != 1 || !is_float(product->node.dtype())) return {};
  const std::optional<Attention> found = attention_in(*product, product->left, product->right, definition);
  return found ? found : attention_in(*product, product->right, product->left, definition);
}

/// The axes that pick a row of scores. Last is the query's, along which the values stay the same.
Exprs rows_of(const Attention& attention, const Definition& definition) {
  Exprs rows = axes_used(attention.score, definition.axes);
  const auto query =
      std::find_if(rows.rbegin(), rows.rend(), [&](Expr row) { return !depends_on(attention.value, row); });
  if (query == rows.rend()) {
    rows.push_back(ir::index_variable("i", 0, 1));
  } else {
    std::rotate(query.base() - 1, query.base(), rows.end());
  }
  return rows;
}

/// Values that are `key < end ? rest : 0`, where `rest` may be read regardless.
struct Ended {
  Expr end;
  Expr rest;
};

std::optional<Ended> ended_values(const Attention& attention) {
  const Expr value = attention.value;
  if (!value.is(Op::Select) || value[2] != zero_like(value) || holds(guard_reads(value[1], {}, 0), ir::kChecks))
    return {};
  Expr end;
  Exprs others;
  for (const Expr e : ir::conjuncts(value[0])) {
    const bool is_end = e.is(Op::Lt) && e[0] == attention.key && ir::free_variables(e[1]).empty();
    if (is_end) end = end ? min(end, e[1]) : e[1];
    if (!is_end) others.push_back(e);
  }
  if (!end || holds(guard_reads(value[0], {}, 0), ir::kChecks)) return {};
  return Ended{ir::simplify(ir::extent_from(end)), ir::simplify(select(ir::all_of(others), value[1], value[2]))};
}

/// With their weights of 0, the keys that are skipped would have added NaN if one of their values is not finite. This
/// gives the `Max` or the `Min` of such keys from `first` up to `end`, or else a place outside them.
Expr wild_key(const Attention& attention, ir::Reducer reducer, Expr first, Expr end, const Definition& definition) {
  const Horizon horizon = Horizon::of_values(attention.value, attention.key, definition);
  for (const Expr limit : horizon.starts) first = max(first, limit);
  for (const Expr limit : horizon.ends) end = min(end, limit);
  const Expr key = ir::index_variable("k", ir::simplify(first), ir::simplify(end - first));
  // From their source, so that values which are widened a block at a time are not needed whole.
  const Expr source = written_out(attention.value, definition, [&](Expr e) {
    const Expr inner = e.is(Op::Read) ? definition.look_through(e) : Expr();
    return inner && (inner.is(Op::Read) || (inner.is(Op::Cast) && inner[0].is(Op::Read))) && !holds(inner, ir::kChecks);
  });
  const Expr value = ir::substitute(source, {attention.key}, {key});
  const bool is_last = reducer == ir::Reducer::Max;
  const Expr wild = reduce(reducer, {key}, select(ne(value - value, value - value), key, is_last ? -1 : INT64_MAX));
  const Exprs axes = axes_used(wild, definition.axes);
  return ir::read(
      ir::make_compute(is_last ? "last_wild" : "first_wild", axes, ir::simplify(wild), definition.requirements), axes);
}

}  // namespace

std::optional<Exprs> attend_by_blocks(const Definition& definition) {
  const std::optional<Attention> attention = attention_in(definition);
  if (!attention) return {};
  const Exprs rows = rows_of(*attention, definition);
  const Expr query = rows.back();
  const Horizon horizon = Horizon::of_scores(attention->score, attention->key, definition);
  const bool is_causal = std::ranges::any_of(horizon.ends, [&](Expr end) { return depends_on(end, query); });
  const int64_t size = is_causal ? kCausalBlock : kBlock;

  const Expr keys = attention->key.extent();
  const Expr block = ir::index_variable("block", 0, ir::ceil_div(keys, size));
  const Expr k = ir::index_variable("k", 0, ir::simplify(min(keys - block * size, size)));
  const Expr slot = ir::index_variable("k", 0, size);
  const auto in_block = [&](Expr e, Expr place) { return ir::substitute(e, {attention->key}, {block * size + place}); };
  const auto stored = [&](const char* label, const Exprs& axes, Expr element) {
    return ir::read(ir::make_compute(label, axes, ir::simplify(element), definition.requirements), axes);
  };

  const Exprs tile = joined(rows, {block});
  const DType type = attention->score.dtype();
  // A block that is all hidden then has weights of 0.
  const Expr lowest =
      ir::real(type, type == f32 ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest());
  const Expr peak =
      stored("block_max", tile, max(reduce(ir::Reducer::Max, {k}, in_block(attention->score, k)), lowest));
  const Expr power = unary(Op::Exp, in_block(attention->score, slot) - peak);
  const Expr weights =
      stored("block_exp", joined(tile, {slot}), select(lt(block * size + slot, keys), power, zero_like(power)));
  const Expr weight = ir::substitute(weights, {slot}, {k});
  const Expr total = stored("block_sum", tile, sum_over({k}, weight));
  Exprs columns = axes_used(attention->value, definition.axes);
  std::erase_if(columns, [&](Expr axis) { return std::ranges::count(rows, axis) > 0; });
  // Where the values are 0 from some key on, the sum ends there.
  const std::optional<Ended> ended = ended_values(*attention);
  const Expr value = ended ? ended->rest : attention->value;
  const Expr used = ended ? ir::index_variable("k", 0, ir::simplify(min(k.extent(), ended->end - block * size))) : k;
  const Expr values = stored("block_values", joined(tile, columns),
                             sum_over({used}, ir::substitute(weights, {slot}, {used}) * in_block(value, used)));

  const auto grows = [&](Expr limit) { return ir::constant_value(ir::stride_of(limit, query).value_or(-1)) >= 0; };
  const auto at_query = [&](Expr e, Expr place) { return ir::simplify(ir::substitute(e, {query}, {place})); };
  Expr first = 0;
  for (const Expr start : horizon.starts) {
    if (grows(start))
      first = max(first, min(at_query(start, query / kQueryTile * kQueryTile) / size, block.extent() - 1));
  }
  first = ir::simplify(first);
  Expr count = block.extent();
  for (const Expr end : horizon.ends) count = ir::simplify(min(count, max(ir::ceil_div(end, size), 1)));
  const Expr step =
      ir::index_variable("block", 0, first == 0 ? count : ir::simplify(min(max(count - first, 1), block.extent())));
  const Expr state = ir::simplify(ir::substitute(ir::tuple({peak, total, values}), {block}, {first + step}));
  Expr result = reduce(ir::Reducer(*attention->reducer), {step}, state);

  const auto spoil = [&](Expr condition) {
    result = result + select(condition, ir::real(type, NAN), zero_like(result));
  };
  if (!horizon.ends.empty()) {
    const Expr least = std::ranges::all_of(horizon.ends, grows) ? at_query(count * size, 0) : Expr(0);
    spoil(le(count * size, wild_key(*attention, ir::Reducer::Max, least, keys, definition)));
  }
  if (first != 0) {
    const Expr most = at_query(first * size, max(query.extent() - 1, 0));
    spoil(lt(wild_key(*attention, ir::Reducer::Min, 0, most, definition), first * size));
  }
  return with_replaced(definition, attention->node, result);
}

std::optional<AttentionSize> attention_size(const Definition& definition) {
  const std::optional<Attention> attention = attention_in(definition);
  if (!attention) return {};
  const Horizon horizon = Horizon::of_scores(attention->score, attention->key, definition);
  return AttentionSize{rows_of(*attention, definition).back().extent(), attention->key.extent(),
                       !horizon.starts.empty() || !horizon.ends.empty(), ended_values(*attention).has_value()};
}

Expr query_of(ir::Reducer reducer, Expr term) {
  return reducer->initial == empty_state && term[0].is(Op::Read) ? term[0].operands().end()[-2] : Expr();
}

}  // namespace tdsl::rewrite
