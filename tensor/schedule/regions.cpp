#include "tensor/schedule/regions.h"

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::schedule {

using ir::Expr;

namespace {

/// A bound must be known before the loop's own data is.
bool is_usable(Expr bound) { return bound && ir::range_of(bound).exact && !holds(bound, ir::kReads); }

/// An upper bound without the limits that data sets, where it has others.
Expr loosened(Expr bound) {
  if (!bound || !holds(bound, ir::kReads)) return bound;
  if (bound.is(ir::Op::Add)) return ir::simplify(loosened(bound[0]) + loosened(bound[1]));
  if (bound.is(ir::Op::Sub)) return ir::simplify(loosened(bound[0]) - bound[1]);
  if (!bound.is(ir::Op::Min)) return bound;
  const Expr a = loosened(bound[0]);
  const Expr b = loosened(bound[1]);
  return holds(a, ir::kReads) ? b : holds(b, ir::kReads) ? a : ir::simplify(min(a, b));
}

}  // namespace

void add_reads(const Schedule& schedule, const ir::Exprs& expressions, ir::Intervals varying, Boxes& boxes) {
  ir::Exprs reads;
  for (const Expr root : expressions) {
    ir::visit(root, [&](Expr e) {
      if (e.is(ir::Op::Read) && ir::as<ir::Compute>(e.tensor()) != nullptr) reads.push_back(e);
      if (e.is(ir::Op::Variable) && e.symbol()->role == ir::Symbol::Role::Other) varying.try_emplace(e);
      for (size_t i = 0; i < e.operands().size(); ++i) {
        if (binds(e, i)) varying.try_emplace(e[i]);
      }
      return true;
    });
  }
  for (const Expr read : reads) {
    const auto [entry, is_first] = boxes.try_emplace(&schedule.stage_of(read.tensor()), read.operands().size());
    for (size_t axis = 0; axis < read.operands().size(); ++axis) {
      ir::Interval needed = ir::interval_of(read[axis], varying);
      if (needed.hi && ir::range_of(needed.hi).exact) needed.hi = loosened(needed.hi);
      if (!is_usable(needed.lo)) needed.lo = 0;
      if (!is_usable(needed.hi)) needed.hi = ir::simplify(read.tensor()->shape[axis] - 1);
      entry->second[axis] = is_first ? needed : hull(entry->second[axis], needed);
    }
  }
}

void add_reads_of(const Schedule& schedule, const StageNode& stage, Boxes& boxes) {
  const auto own = boxes.find(&stage);
  if (own == boxes.end()) return;
  const auto expand = [&](Expr e) { return schedule.expand(e); };
  ir::Intervals varying;
  for (size_t axis = 0; axis < stage.axes.size(); ++axis)
    varying.emplace(map_operands(stage.axes[axis], expand), own->second[axis]);
  ir::Exprs elements;
  for (const Expr element : stage.elements) elements.push_back(expand(element));
  add_reads(schedule, elements, std::move(varying), boxes);
}

}  // namespace tdsl::schedule
