#include "tensor/export/faults.h"

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::onnx_export {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

Expr or_else(Expr a, Expr b) { return is_false(a) || a == b ? b : is_false(b) ? a : either(a, b); }

class FaultFinder {
 public:
  explicit FaultFinder(const ir::Facts& facts) : facts_(facts) {}

  Expr in(Expr e) {
    // What an extent reads was checked where the extent was made.
    if (!ir::holds(e, ir::kReads | ir::kChecks | ir::kLoops) || e.is(Op::Extent)) return ir::truth(false);
    if (const auto found = memo_.find(e); found != memo_.end()) return found->second;
    const Expr fault = find(e);
    return memo_[e] = fault;
  }

  Expr in_any(std::span<const Expr> expressions) {
    Expr fault = ir::truth(false);
    for (const Expr e : expressions) fault = or_else(fault, in(e));
    return fault;
  }

  Expr outside(ir::Tensor tensor, std::span<const Expr> indices) {
    Expr fault = in_any(indices);
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const Expr inside = ir::in_bounds(indices[axis], tensor->shape[axis]);
      if (!facts_.proves(inside)) fault = or_else(fault, negate(inside));
    }
    return fault;
  }

  /// Whether `fault` holds anywhere over `axes`, or finding their ranges is one.
  Expr over(std::span<const Expr> axes, Expr fault) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      if (!is_false(fault)) {
        fault = ir::depends_on(fault, *axis) ? ir::reduce(ir::Reducer::Any, {*axis}, fault)
                                             : both(lt(0, axis->extent()), fault);
      }
      fault = or_else(in_any(axis->operands()), fault);
    }
    return fault;
  }

 private:
  Expr find(Expr e) {
    switch (e.op()) {
      case Op::Read: return outside(e.tensor(), e.operands());
      case Op::Require: return or_else(in(e[0]), negate(e[0]));
      case Op::And: return choice(e[0], e[1], ir::truth(false));
      case Op::Or: return choice(e[0], ir::truth(true), e[1]);
      case Op::Select: return choice(e[0], e[1], e[2]);
      case Op::Reduce: return over(e.operands().first(e.operands().size() - 1), in(e.operands().back()));
      case Op::Fold: return in_fold(ir::FoldView(e));
      default: return in_any(e.operands());
    }
  }

  Expr when(Expr condition, Expr fault) const {
    if (is_false(fault)) return fault;
    return facts_.with(condition).proves(ir::simplify(negate(fault))) ? ir::truth(false) : both(condition, fault);
  }

  Expr choice(Expr condition, Expr if_true, Expr if_false) {
    const Expr first = or_else(in(condition), when(condition, in(if_true)));
    return or_else(first, when(ir::simplify(negate(condition)), in(if_false)));
  }

  /// Runs the loop again, with a state that tells whether a step has failed.
  Expr in_fold(const ir::FoldView& loop) {
    const Expr before = or_else(in_any(loop.step.operands()), in_any(loop.initial));
    const Expr in_condition = in(loop.proceed);
    const Expr in_step = or_else(in_condition, in_any(loop.next));
    if (is_false(in_step)) return before;
    const auto extended = [](std::span<const Expr> items, Expr last) {
      Exprs result(items.begin(), items.end());
      result.push_back(last);
      return result;
    };
    const Expr failed = ir::variable("failed", boolean);
    const Expr again =
        ir::fold(loop.step, both(negate(failed), or_else(in_condition, loop.proceed)), extended(loop.states, failed),
                 extended(loop.initial, ir::truth(false)), extended(loop.next, in_step));
    return or_else(before, ir::member(again, static_cast<int>(loop.states.size())));
  }

  const ir::Facts& facts_;
  ir::ExprMap memo_;
};

}  // namespace

ir::Facts facts_of(const ir::Operation* operation) {
  ir::Facts facts;
  for (const ir::Requirement& requirement : operation->requirements) facts = facts.with(requirement.condition);
  return facts;
}

Expr fault_in(Expr e, const ir::Facts& facts) { return FaultFinder(facts).in(e); }

std::vector<ir::Requirement> checks_of(const ir::Operation* operation) {
  const ir::Facts facts = facts_of(operation);
  FaultFinder finder(facts);
  Expr fault = ir::truth(false);
  if (const auto* compute = ir::as<ir::Compute>(operation)) {
    fault = finder.over(compute->axes, finder.in_any(compute->elements));
  } else if (const auto* scatter = ir::as<ir::Scatter>(operation)) {
    const Expr in_update = finder.in(scatter->update);
    fault = finder.over(scatter->axes, or_else(finder.outside(scatter->base, scatter->indices), in_update));
  } else if (const auto* branch = ir::as<ir::Branch>(operation)) {
    fault = finder.in(branch->condition);
  }
  std::vector<ir::Requirement> checks = operation->requirements;
  if (!is_false(fault)) checks.push_back({negate(fault), "an index is out of bounds, or a requirement does not hold"});
  return checks;
}

}  // namespace tdsl::onnx_export
