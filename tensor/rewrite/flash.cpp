#include "tensor/rewrite/flash.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/facts.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/attention.h"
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
  const std::optional<Attention> attention = Attention::in(definition);
  if (!attention) return {};
  const Exprs rows = attention->rows(definition);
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
  const Expr peak = stored("block_max", tile, Attention::peak(k, in_block(attention->score, k)));
  const Expr power = attention->weight(in_block(attention->score, slot) - peak);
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
  const std::optional<Attention> attention = Attention::in(definition);
  if (!attention) return {};
  const Horizon horizon = Horizon::of_scores(attention->score, attention->key, definition);
  return AttentionSize{attention->rows(definition).back().extent(), attention->key.extent(),
                       !horizon.starts.empty() || !horizon.ends.empty(), ended_values(*attention).has_value()};
}

}  // namespace tdsl::rewrite
