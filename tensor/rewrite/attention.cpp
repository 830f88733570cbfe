#include "tensor/rewrite/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/softmax.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// A weight under e to this power adds less than 2e-35 of its value. Left alone, it would soon be subnormal, and
/// Intel's cores take a hundred cycles for each product with such a number. A mask of -100, as Swin has, makes them by
/// the row.
constexpr double kFaint = -80;

Exprs empty_state(DType type) { return empty_shifted(type, 2); }

/// A sum over no keys is 0. Those of any block have a finite peak, or else make NaN.
Expr weighted_mean(const Exprs& state) {
  return select(eq(state[0], ir::real(state[0].type(), -INFINITY)), zero_like(state[2]), state[2] / state[1]);
}

constexpr ir::ReducerDefinition kAttend = {"attend", empty_state, combine_shifted, weighted_mean};
constexpr ir::ReducerDefinition kAttendUnlessHidden = {
    "attend_unless_hidden", empty_state, combine_shifted,
    [](const Exprs& state) { return select(eq(state[1], zero_like(state[1])), state[2], state[2] / state[1]); }};
constexpr ir::ReducerDefinition kAttendUnlessNan = {
    "attend_unless_nan", empty_state, combine_shifted, [](const Exprs& state) {
      return select(lt(zero_like(state[1]), state[1]), state[2] / state[1], zero_like(state[2]));
    }};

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

}  // namespace

std::optional<Attention> Attention::in(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || product->axes.size() != 1 || !is_float(product->node.dtype())) return {};
  const std::optional<Attention> found = attention_in(*product, product->left, product->right, definition);
  return found ? found : attention_in(*product, product->right, product->left, definition);
}

Exprs Attention::rows(const Definition& definition) const {
  Exprs rows = axes_used(score, definition.axes);
  const auto query = std::find_if(rows.rbegin(), rows.rend(), [&](Expr row) { return !depends_on(value, row); });
  if (query == rows.rend()) {
    rows.push_back(ir::index_variable("i", 0, 1));
  } else {
    std::rotate(query.base() - 1, query.base(), rows.end());
  }
  return rows;
}

Expr Attention::peak(Expr axis, Expr term) {
  const bool is_wide = term.dtype() == f64;
  const double lowest = is_wide ? std::numeric_limits<double>::lowest() : std::numeric_limits<float>::lowest();
  return max(reduce(ir::Reducer::Max, {axis}, term), ir::real(term.type(), lowest));
}

Expr Attention::weight(Expr shifted) const {
  const Expr zero = zero_like(shifted);
  const Expr faint = ir::real(shifted.type(), shifted.dtype() == f32 ? kFaint : -INFINITY);
  const Expr power = unary(Op::Exp, min(max(shifted, faint), zero));
  return reducer == &kAttendUnlessNan ? select(le(faint, shifted), power, zero)
                                      : select(lt(shifted, faint), zero, power);
}

Expr query_of(ir::Reducer reducer, Expr term) {
  return reducer->initial == empty_state && term[0].is(Op::Read) ? term[0].operands().end()[-2] : Expr();
}

}  // namespace tdsl::rewrite
