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
/// How many tensors back from the scores a mask is looked for.
constexpr int kMaskDepth = 6;

Exprs empty_state(DType type) { return empty_shifted(type, 2); }
Expr zero_like(Expr e) { return ir::real(e.type(), 0); }

/// A sum over no keys is 0. Those of any block have a finite peak, or else make NaN.
Expr weighted_mean(const Exprs& state) {
  return select(eq(state[0], ir::real(state[0].type(), -INFINITY)), zero_like(state[2]), state[2] / state[1]);
}

// Over (peak, sum of weights, sum of weighted values). They differ in which rows give 0 and not NaN.
constexpr ir::ReducerDefinition kAttend = {"attend", empty_state, combine_shifted, weighted_mean};
constexpr ir::ReducerDefinition kAttendUnlessHidden = {
    "attend_unless_hidden", empty_state, combine_shifted, [](const Exprs& state) {
      return select(eq(state[1], zero_like(state[1])), zero_like(state[2]), state[2] / state[1]);
    }};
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

bool is_hidden_score(Expr e) { return e.is(Op::Constant) && is_float(e.dtype()) && e.float_value() == -INFINITY; }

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

/// Finds, in the scores' definition, how many leading keys may be visible.
class Horizon {
 public:
  /// From each of these keys on, every score is -inf.
  static Exprs of_scores(const Attention& attention, const Definition& definition) {
    Horizon horizon(attention.key, definition);
    horizon.add_score(attention.score, kMaskDepth);
    return horizon.ends_;
  }

  /// From each of these keys on, every value is 0.
  static Exprs of_values(const Attention& attention, const Definition& definition) {
    Horizon horizon(attention.key, definition);
    const Expr value = attention.value;
    if (value.is(Op::Select) && value[2] == zero_like(value)) horizon.add_condition(value[0], true, kMaskDepth);
    return horizon.ends_;
  }

 private:
  Horizon(Expr key, const Definition& definition) : key_(key), definition_(definition) {}

  Expr behind(Expr e) const {
    const Expr element = e.is(Op::Read) ? definition_.look_through(e) : Expr();
    return element ? ir::simplify(element) : Expr();
  }

  void add_score(Expr e, int depth) {
    if (!depends_on(e, key_) || !seen_.emplace(e, e).second) return;
    if (const Expr element = depth > 0 ? behind(e) : Expr()) return add_score(element, depth - 1);
    if (e.is(Op::Select)) {
      const bool hides_true = is_hidden_score(behind_reads(e[1], definition_));
      if (!hides_true && !is_hidden_score(behind_reads(e[2], definition_))) return;
      add_condition(e[0], !hides_true, depth);
      add_score(e[hides_true ? 2 : 1], depth);
    } else if (e.is(Op::Add) || (e.is(Op::Cast) && is_float(e[0].dtype()))) {
      for (const Expr operand : e.operands()) add_score(operand, depth);
    }
  }

  /// A key is visible only where `e` is `wanted`.
  void add_condition(Expr e, bool wanted, int depth) {
    if (const Expr element = depth > 0 ? behind(e) : Expr()) return add_condition(element, wanted, depth - 1);
    if (e.is(Op::Not)) return add_condition(e[0], !wanted, depth);
    if (e.is(wanted ? Op::And : Op::Or)) {
      for (const Expr operand : e.operands()) add_condition(operand, wanted, depth);
    } else if ((e.is(Op::Lt) || e.is(Op::Le)) && e[0].type() == i64 && !holds(e, ir::kChecks | ir::kLoops)) {
      add_limit(position(e[wanted ? 0 : 1]), position(e[wanted ? 1 : 0]), e.is(Op::Le) == wanted);
    }
  }

  /// A model makes positions as tensors: ranges, and views of them.
  Expr position(Expr e) const {
    return ir::simplify(ir::transform(e, [&](Expr node) {
      const Expr source = behind_reads(node, definition_);
      return holds(source, ir::kReads | ir::kLoops) ? node : source;
    }));
  }

  void add_limit(Expr less, Expr more, bool may_be_equal) {
    // Data enters a range only as an `Extent`. That is no less than the data, so the end only moves out.
    ir::Polynomial plain = ir::Polynomial::of(more);
    ir::Polynomial data;
    for (const auto& [monomial, coefficient] : plain.terms()) {
      if (holds(monomial, ir::kReads)) data = data + ir::Polynomial::term(monomial, coefficient);
    }
    plain = plain - data;
    const ir::Range range = ir::range_of(plain.expr());
    const bool never_wraps_up = range.exact && (range.lo >= 0 || ir::range_of(more).exact);
    if (!never_wraps_up || !ir::range_of(less).exact || holds(less, ir::kReads) || depends_on(data.expr(), key_))
      return;
    // The condition may read only where another has held, and a range is read regardless.
    if (holds(guard_reads(data.expr(), {}, 0), ir::kChecks)) return;
    const Expr rest = data.terms().empty() ? Expr(0) : ir::extent_from(data.expr());
    const Expr end = ir::simplify(plain.expr() + rest - less + key_ + (may_be_equal ? 1 : 0));
    if (!depends_on(end, key_) && ir::range_of(end).exact) ends_.push_back(end);
  }

  Expr key_;
  const Definition& definition_;
  ir::ExprMap seen_;
  Exprs ends_;
};

/// `end`, if the values are `key < end ? v : 0` and `v` may be read regardless; else null.
Expr end_of_values(const Attention& attention) {
  const Expr value = attention.value;
  if (!value.is(Op::Select) || value[2] != zero_like(value) || !value[0].is(Op::Lt) || value[0][0] != attention.key)
    return {};
  const Expr end = value[0][1];
  const bool is_plain = ir::free_variables(end).empty() && !holds(guard_reads(end, {}, 0), ir::kChecks) &&
                        !holds(guard_reads(value[1], {}, 0), ir::kChecks);
  return is_plain ? ir::simplify(ir::extent_from(end)) : Expr();
}

/// What the keys from `skipped` on would have added with their weights of 0: NaN if one of their values is not finite.
Expr skipped_terms(const Attention& attention, Expr skipped, Expr query, bool grows, const Definition& definition) {
  const Expr first =
      !depends_on(skipped, query) || grows ? ir::simplify(ir::substitute(skipped, {query}, {0})) : Expr(0);
  Expr end = attention.key.extent();
  for (const Expr limit : Horizon::of_values(attention, definition)) end = min(end, limit);
  const Expr key = ir::index_variable("k", first, ir::simplify(end - first));
  // From their source, so that values which are widened a block at a time are not needed whole.
  const Expr source = written_out(attention.value, definition, [&](Expr e) {
    const Expr inner = e.is(Op::Read) ? definition.look_through(e) : Expr();
    return inner && (inner.is(Op::Read) || (inner.is(Op::Cast) && inner[0].is(Op::Read))) && !holds(inner, ir::kChecks);
  });
  const Expr value = ir::substitute(source, {attention.key}, {key});
  const Expr last = reduce(ir::Reducer::Max, {key}, select(ne(value - value, value - value), key, -1));
  const Exprs axes = axes_used(last, definition.axes);
  const Expr wild = ir::read(ir::make_compute("last_wild", axes, ir::simplify(last), definition.requirements), axes);
  return select(le(skipped, wild), ir::real(value.type(), NAN), zero_like(value));
}

}  // namespace

std::optional<Exprs> attend_by_blocks(const Definition& definition) {
  const std::optional<Attention> attention = attention_in(definition);
  if (!attention) return {};
  const Exprs rows = rows_of(*attention, definition);
  const Exprs ends = Horizon::of_scores(*attention, definition);
  const bool is_causal = std::ranges::any_of(ends, [&](Expr end) { return depends_on(end, rows.back()); });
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
  Expr value = attention->value;
  Expr used = k;
  if (const Expr end = end_of_values(*attention)) {
    value = value[1];
    used = ir::index_variable("k", 0, ir::simplify(min(k.extent(), end - block * size)));
  }
  const Expr values = stored("block_values", joined(tile, columns),
                             sum_over({used}, ir::substitute(weights, {slot}, {used}) * in_block(value, used)));

  Expr count = block.extent();
  for (const Expr end : ends) count = ir::simplify(min(count, max(ir::ceil_div(end, size), 1)));
  const Expr step = ir::index_variable("block", 0, count);
  const Expr state = ir::simplify(ir::substitute(ir::tuple({peak, total, values}), {block}, {step}));
  Expr result = reduce(ir::Reducer(*attention->reducer), {step}, state);
  const auto grows = [&](Expr end) { return ir::constant_value(ir::stride_of(end, rows.back()).value_or(-1)) >= 0; };
  if (!ends.empty())
    result =
        result + skipped_terms(*attention, count * size, rows.back(), std::ranges::all_of(ends, grows), definition);
  return with_replaced(definition, attention->node, result);
}

std::optional<AttentionSize> attention_size(const Definition& definition) {
  const std::optional<Attention> attention = attention_in(definition);
  if (!attention) return {};
  return AttentionSize{rows_of(*attention, definition).back().extent(), attention->key.extent(),
                       !Horizon::of_scores(*attention, definition).empty(), static_cast<bool>(end_of_values(*attention))};
}

Expr query_of(ir::Reducer reducer, Expr term) {
  return reducer->initial == empty_state && term[0].is(Op::Read) ? term[0].operands().end()[-2] : Expr();
}

}  // namespace tdsl::rewrite
