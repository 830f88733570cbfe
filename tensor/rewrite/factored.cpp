#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int kMaxViews = 4;

Expr through_views(Expr term, const Definition& definition) {
  return ir::transform(term, [&](Expr e) {
    for (int n = 0; n < kMaxViews && e.is(Op::Read); ++n) {
      const Expr source = definition.look_through(e);
      if (!source || !source.is(Op::Read) || holds(source, ir::kChecks)) break;
      e = source;
    }
    return e;
  });
}

/// Extents whose product is the axis's own, outermost first, by the open divisors that `term` applies to it.
Exprs factors_for(Expr axis, Expr term) {
  Exprs divisors;
  for (const Expr division : ir::collect(term, Op::Div)) {
    const bool is_open = !division[1].is(Op::Constant) && !holds(division[1], ir::kIndices | ir::kReads);
    if (is_open && division.type() == i64 && depends_on(division[0], axis)) divisors.push_back(division[1]);
  }
  // Each divisor of a reshape is a multiple of the next, and so has more dimensions in it.
  std::ranges::sort(divisors, [](Expr a, Expr b) {
    const auto size = [](Expr e) { return ir::collect(e, Op::Variable).size(); };
    return size(a) != size(b) ? size(a) > size(b) : ir::ordered_before(a, b);
  });
  Exprs factors = {axis.extent()};
  for (const Expr divisor : divisors) {
    const std::optional<Expr> quotient = ir::divide_exactly(factors.back(), divisor);
    if (!quotient || *quotient == 1 || ir::range_of(*quotient).lo < 0 || ir::range_of(divisor).lo < 0) continue;
    factors.back() = *quotient;
    factors.push_back(divisor);
  }
  return factors;
}

Expr factored(Expr reduction, const Definition& definition) {
  const Exprs axes(reduction.operands().begin(), reduction.operands().end() - 1);
  if (!std::ranges::all_of(axes, is_box)) return reduction;
  Expr term = ir::simplify(through_views(reduction.operands().back(), definition));
  Exprs parts;
  for (const Expr axis : axes) {
    Expr position = 0;
    for (const Expr extent : factors_for(axis, term)) {
      parts.push_back(ir::index_variable(axis.symbol()->name, 0, extent));
      position = position * extent + parts.back();
    }
    term = ir::substitute(term, {axis}, {position});
  }
  return parts.size() == axes.size() ? reduction : ir::reduce(reduction.reducer(), parts, ir::simplify(term));
}

}  // namespace

/// Gives a reduction over a flattened tensor that tensor's own axes, where their extents are open. It takes the same
/// terms in the same order, without dividing for each. `split` does as much for known extents.
///
///   sum[k: H * W](x[k / W, k % W])   becomes   sum[i: H, j: W](x[i, j])
std::optional<Exprs> factor_reductions(const Definition& definition) {
  Exprs elements;
  for (const Expr element : definition.elements)
    elements.push_back(ir::transform(element, [&](Expr e) { return e.is(Op::Reduce) ? factored(e, definition) : e; }));
  return elements == definition.elements ? std::nullopt : std::optional(std::move(elements));
}

}  // namespace tdsl::rewrite
