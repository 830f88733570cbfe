#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Stmt;

/// Widens what varies with one variable. Whatever does not stays a scalar until something needs it as a vector.
class Widener {
 public:
  explicit Widener(Expr lane) : lane_(lane), lanes_(static_cast<int>(lane.extent().int_value())), varying_{lane} {}

  Stmt statement(Stmt s) {
    const auto* store = ir::as<ir::Store>(s);
    ensure(store != nullptr || ir::as<ir::Block>(s) != nullptr, "a vectorized loop holds only stores");
    if (store == nullptr) return map_parts(s, [](Expr e) { return e; }, [&](Stmt child) { return statement(child); });
    const Expr index = vector(store->index);
    const Expr value = vector(store->value);
    return ir::stmt(ir::Store{store->buffer, index, value, widen(store->predicate)});
  }

 private:
  Expr vector(Expr e) { return ir::broadcast(widen(e), lanes_); }

  Expr widen(Expr e) {
    if (std::ranges::find_first_of(ir::free_variables(e), varying_) == ir::free_variables(e).end()) return e;
    if (const auto known = memo_.find(e); known != memo_.end()) return known->second;
    const Expr result = widen_node(e);
    return memo_[e] = result;
  }

  /// A ramp, if `e` is affine in the lane; else its invariant part plus the rest.
  Expr widen_sum(Expr e) {
    const ir::Polynomial sum = ir::Polynomial::of(e);
    ir::Polynomial base = sum.constant();
    ir::Polynomial stride;
    Expr rest;
    for (const auto& [monomial, coefficient] : sum.terms()) {
      const ir::Polynomial term = ir::Polynomial::term(monomial, coefficient);
      const std::optional<Expr> step = ir::stride_of(term.expr(), lane_);
      if (step && *step != 0 && widen(*step).lanes() == 1 && widen(*step) == *step) {
        stride = stride + ir::Polynomial::of(*step);
      } else if (const Expr part = monomial == e || monomial.is(Op::Mul) ? widen_operands(monomial) : widen(monomial);
                 part == monomial) {
        base = base + term;
      } else {
        const Expr wide = ir::broadcast(part, lanes_);
        const Expr scaled = coefficient == 1 ? wide : wide * ir::integer(wide.type(), coefficient);
        rest = rest ? rest + scaled : scaled;
      }
    }
    const Expr affine =
        stride.expr() == 0 ? ir::broadcast(base.expr(), lanes_) : ir::ramp(base.expr(), stride.expr(), lanes_);
    return !rest ? affine : affine == ir::integer(affine.type(), 0) ? rest : rest + affine;
  }

  /// `a < b` as a ramp against a scalar, which is the form that masks are cheapest in.
  Expr widen_comparison(Expr e) {
    const Expr gap =
        e[0].type() == i64 && ir::range_of(e[0]).exact && ir::range_of(e[1]).exact ? ir::simplify(e[0] - e[1]) : Expr();
    const Expr wide = gap && ir::range_of(gap).exact ? widen(gap) : Expr();
    if (!wide || !wide.is(Op::Ramp) || !wide[1].is(Op::Constant)) return widen_operands(e);
    if (wide[1].int_value() > 0)
      return binary(e.op(), ir::ramp(0, wide[1], lanes_), ir::broadcast(ir::simplify(-wide[0]), lanes_));
    return binary(e.op(), ir::broadcast(wide[0], lanes_), ir::ramp(0, ir::simplify(-wide[1]), lanes_));
  }

  Expr widen_fold(Expr e) {
    const ir::FoldView fold(e);
    Widener inner = *this;
    inner.memo_.clear();
    Exprs states;
    Exprs initial;
    Exprs next;
    for (size_t i = 0; i < fold.states.size(); ++i) {
      states.push_back(ir::variable(fold.states[i].symbol()->name, ir::Type(fold.states[i].dtype(), lanes_)));
      initial.push_back(vector(fold.initial[i]));
      inner.varying_.push_back(fold.states[i]);
      inner.states_[fold.states[i]] = states.back();
    }
    for (const Expr value : fold.next) next.push_back(inner.vector(value));
    return ir::fold(fold.step, ir::across(ir::Reducer::Any, inner.widen(fold.proceed)), states, initial, next);
  }

  Expr widen_operands(Expr e) {
    Exprs operands;
    for (const Expr operand : e.operands()) operands.push_back(widen(operand));
    const bool is_vector = std::ranges::any_of(operands, [](Expr operand) { return operand.lanes() > 1; });
    for (size_t i = 0; is_vector && i < operands.size(); ++i) {
      const bool may_stay_scalar =
          e.is(Op::Report) || e.is(Op::Member) || (e.is(Op::Select) && i == 0) || (e.is(Op::Load) && i != 1);
      if (!may_stay_scalar) operands[i] = ir::broadcast(operands[i], lanes_);
    }
    return ir::rebuild(e, operands);
  }

  Expr widen_node(Expr e) {
    if (e == lane_) return ir::ramp(0, 1, lanes_);
    if (e.is(Op::Variable)) return states_.contains(e) ? states_.at(e) : e;
    if (e.is(Op::Fold)) return widen_fold(e);
    if (is_comparison(e.op())) return widen_comparison(e);
    const bool is_sum = e.is(Op::Add) || e.is(Op::Sub) || e.is(Op::Mul);
    return is_sum && e.type() == i64 ? widen_sum(e) : widen_operands(e);
  }

  Expr lane_;
  int lanes_;
  Exprs varying_;
  ir::ExprMap states_;
  ir::ExprMap memo_;
};

}  // namespace

/// Replaces each vectorized loop, which is innermost and whole by now, with its body on vectors.
///
///   vectorized for v in 0..8 { y[i + v] = x[i + v] * a }   becomes   y[ramp8(i, 1)] = x[ramp8(i, 1)] * x8(a)
Stmt vectorize_loops(Stmt root, const Target& /*target*/) {
  // Unrolling leaves many loops over one variable, whose bodies share their subexpressions.
  std::unordered_map<Expr, Widener> wideners;
  return ir::rewrite<ir::For>(root, [&](const ir::For& loop) -> Stmt {
    if (loop.kind != ir::LoopKind::Vectorized) return nullptr;
    return wideners.try_emplace(loop.index, loop.index).first->second.statement(loop.body);
  });
}

}  // namespace tdsl::lowering
