#include "tensor/rewrite/softmax.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {

using ir::Expr;
using ir::Exprs;
using ir::Op;

Expr behind_reads(Expr e, const Definition& definition) {
  while (const Expr element = definition_at(e, definition)) e = element;
  return e;
}

std::optional<BoxReduction> BoxReduction::of(Expr e, ir::Reducer reducer) {
  if (!e.is(Op::Reduce) || e.reducer() != reducer) return {};
  BoxReduction found{{e.operands().begin(), e.operands().end() - 1}, e.operands().back()};
  if (!std::ranges::all_of(found.axes, is_box) || holds(found.term, ir::kChecks | ir::kLoops)) return {};
  return found;
}

Expr BoxReduction::term_over(const Exprs& others) const {
  return ir::extents_of(axes) == ir::extents_of(others) ? ir::simplify(ir::substitute(term, axes, others)) : Expr();
}

std::optional<Exponential> Exponential::of(Expr e, const Definition& definition) {
  e = behind_reads(e, definition);
  if (!e.is(Op::Exp) || is_half(e.dtype())) return {};
  const Expr difference = behind_reads(e[0], definition);
  return difference.is(Op::Sub) ? std::optional(Exponential{difference[0], difference[1]}) : std::nullopt;
}

Exprs empty_shifted(DType type, size_t sums) {
  Exprs state(1 + sums, ir::real(type, 0));
  state[0] = ir::real(type, -INFINITY);
  return state;
}

Exprs combine_shifted(const Exprs& a, const Exprs& b) {
  // Equal peaks may be infinite, and then have no difference.
  const Expr gap = select(eq(a[0], b[0]), ir::real(a[0].type(), 0), unary(Op::Abs, a[0] - b[0]));
  const Expr scale = unary(Op::Exp, -gap);
  const Expr rises = lt(a[0], b[0]);
  Exprs state = {max(a[0], b[0])};
  for (size_t n = 1; n < a.size(); ++n) state.push_back(select(rises, b[n], a[n]) + select(rises, a[n], b[n]) * scale);
  return state;
}

}  // namespace tdsl::rewrite
