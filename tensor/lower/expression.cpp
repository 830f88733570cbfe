#include "tensor/lower/expression.h"

#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/look_up.h"
#include "tensor/ir/reducer.h"
#include "tensor/lower/dots.h"
#include "tensor/rewrite/staged.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Deeper than any loop of a nest, so that sums put a fold's step last.
constexpr int kFoldDepth = 1 << 20;

std::tuple<uint32_t, uint32_t, bool> key_of(Expr e, const Need& need) {
  // An inlined tensor that was kept as a read may hold checks.
  const bool minds_where = holds(e, ir::kLoops | ir::kChecks) || e.is(Op::Read);
  return {e->serial, minds_where ? need.where->serial : 0, need.is_speculative};
}

/// The last state of a reduction, by straight-line code if it has few terms and else by a fold for each axis.
Exprs reduced(ir::Reducer reducer, std::span<const Expr> axes, Expr term) {
  if (axes.empty()) return ir::parts_of(term);
  const Expr axis = axes[0];
  const Exprs initial = reducer->initial(term.dtype());
  const auto is_few = [](Expr count) { return ir::constant_value(count).value_or(INT64_MAX) <= rewrite::kFewTerms; };
  if (is_few(axis.extent()) && is_few(ir::product(ir::extents_of({axes.begin(), axes.end()}))) &&
      !holds(term, ir::kLoops)) {
    const Exprs inner = reduced(reducer, axes.subspan(1), term);
    Exprs state = initial;
    for (int64_t n = 0; n < axis.extent().int_value(); ++n) {
      Exprs next;
      for (const Expr part : inner) next.push_back(ir::simplify(ir::substitute(part, {axis}, {axis.first() + n})));
      state = n == 0 ? next : reducer->combine(state, next);
    }
    return state;
  }

  Exprs states;
  for (const Expr part : initial) states.push_back(ir::variable("total", part.type()));
  const Exprs next = reducer->combine(states, reduced(reducer, axes.subspan(1), term));
  const Expr loop = ir::fold(axis, ir::truth(true), states, initial, next);
  for (int n = 0; n < std::ssize(states); ++n) states[n] = ir::member(loop, n);
  return states;
}

Expr spelt_out(Expr reduction) {
  const std::span<const Expr> operands = reduction.operands();
  return reduction.reducer()->finish(
      reduced(reduction.reducer(), operands.first(operands.size() - 1), operands.back()));
}

}  // namespace

Need Need::narrowed(Expr condition) const {
  return is_true(condition) ? *this : Need{ir::simplify(both(where, condition)), true};
}

// A check or a loop that is made where more is needed serves here too. Making it again in each arm is exponential.
const Need* ExpressionLowering::need_that_made(Expr e) const {
  if (enclosing_.empty() || !holds(e, ir::kChecks | ir::kLoops)) return nullptr;
  auto narrowest = enclosing_.begin();
  ir::visit(e, [&](Expr part) {
    if (narrowest == enclosing_.end() || !holds(part, ir::kChecks | ir::kLoops)) return false;
    const auto made =
        std::ranges::find_if(enclosing_, [&](const Need& wider) { return memo_.contains(key_of(part, wider)); });
    if (made == enclosing_.end() && !part.is(Op::Require) && !part.is(Op::Reduce) && !part.is(Op::Fold)) return true;
    narrowest = std::max(narrowest, made);
    return false;
  });
  return narrowest == enclosing_.end() ? nullptr : &*narrowest;
}

Expr ExpressionLowering::operator()(Expr e, const Need& need) {
  if (e.is(Op::Variable) || !(holds(e, ir::kReads | ir::kLoops | ir::kChecks) || e.is(Op::Dot))) return ir::simplify(e);
  const Need* wider = need_that_made(e);
  if (wider != nullptr && memo_.contains(key_of(e, *wider))) return memo_.at(key_of(e, *wider));
  const auto key = key_of(e, {(wider != nullptr ? *wider : need).where, need.is_speculative});
  if (const auto known = memo_.find(key); known != memo_.end()) return known->second;
  const bool narrows = enclosing_.empty() || enclosing_.back().where != need.where;
  if (narrows) enclosing_.push_back(need);
  const Expr result = ir::simplify(lower(e, need));
  if (narrows) enclosing_.pop_back();
  return memo_[key] = result;
}

Expr ExpressionLowering::lower(Expr e, const Need& need) {
  switch (e.op()) {
    case Op::Read: return lower_read(e, need);
    case Op::Reduce: return (*this)(spelt_out(e), need);
    case Op::Fold: return lower_fold(e, need);
    case Op::Load: return e;
    case Op::Dot: {
      const Expr left = (*this)(e[1], need);
      return lowered_dot(e, left, (*this)(e[2], need), lane_, context_.module.target());
    }
    case Op::Require: {
      const Expr ok = (*this)(e[0], need);
      return ir::report(ok, both(need.where, negate(ok)), context_.module.code_of(e.message()), context_.status);
    }
    case Op::Select: {
      const Expr condition = (*this)(e[0], need);
      const Expr if_true = (*this)(e[1], need.narrowed(condition));
      return select(condition, if_true, (*this)(e[2], need.narrowed(negate(condition))));
    }
    case Op::And:
    case Op::Or: {
      const Expr first = (*this)(e[0], need);
      return binary(e.op(), first, (*this)(e[1], need.narrowed(e.is(Op::And) ? first : negate(first))));
    }
    default: return map_operands(e, [&](Expr operand) { return (*this)(operand, need); });
  }
}

Expr ExpressionLowering::lower_read(Expr e, const Need& need) {
  if (const auto packed = packed_.find(e); packed != packed_.end()) return packed->second;
  if (!context_.is_stored(e.tensor())) {
    if (const Expr inlined = context_.schedule.expand(e); inlined != e)
      return (*this)(context_.hoist_extents(inlined), need);
  }
  const Storage& storage = context_.storage_of(e.tensor());
  Exprs indices;
  for (const Expr index : e.operands()) indices.push_back((*this)(index, need));
  if (ir::is_table_read(e) && storage.size() == e.tensor()->shape[0] && storage.offset(indices) == indices[0])
    return ir::table_load(storage.buffer, indices[0]);
  Exprs open = need.is_speculative ? storage.bounds(indices) : Exprs();
  std::erase_if(open, [&](Expr condition) { return facts_.proves(condition); });
  // Most of a sparse tensor is never written, and should not come into the caches.
  if (ir::is_sparse(e.tensor())) open.push_back(need.where);
  return ir::load(storage.buffer, storage.offset(context_.hoist_slab(storage, indices)), ir::all_of(open));
}

Expr ExpressionLowering::lower_fold(Expr e, const Need& need) {
  const ir::FoldView fold(e);
  const Expr count = (*this)(fold.step.extent(), need);
  // Lanes that take different numbers of steps run together until the last is done, and a done one stands still.
  // So does a loop that is not needed, since what data says of its length is then no guide.
  const bool lanes_differ = lane_ && depends_on(count, lane_);
  const bool may_run_wild = need.is_speculative && (holds(count, ir::kReads) || !is_true(fold.proceed));
  const bool has_plain_count = !lanes_differ && !holds(count, ir::kReads | ir::kLoops) && !holds(count, ir::kIndices);
  const Expr step =
      ir::index_variable(fold.step.symbol()->name, 0, has_plain_count ? count : Expr(ir::kMaxExtent), kFoldDepth);
  const auto at_step = [&](Expr part) {
    return ir::simplify(ir::substitute(part, {fold.step}, {fold.step.first() + step}));
  };

  Expr live = has_plain_count ? ir::truth(true) : ir::simplify(lt(step, count));
  if (may_run_wild) live = ir::simplify(both(need.where, live));
  live = ir::simplify(both(live, (*this)(at_step(fold.proceed), need.narrowed(live))));
  const bool is_masked = lane_ && (lanes_differ || may_run_wild || !is_true(fold.proceed));
  Exprs initial;
  Exprs next;
  for (size_t i = 0; i < fold.states.size(); ++i) {
    initial.push_back((*this)(fold.initial[i], need));
    const Expr value = (*this)(at_step(fold.next[i]), is_masked ? need.narrowed(live) : need);
    next.push_back(is_masked ? select(live, value, fold.states[i]) : value);
  }
  return ir::fold(step, live, {fold.states.begin(), fold.states.end()}, initial, next);
}

}  // namespace tdsl::lowering
