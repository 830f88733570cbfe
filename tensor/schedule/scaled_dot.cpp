#include "tensor/schedule/scaled_dot.h"

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Op;

bool has_dot(Expr e) { return !ir::collect(e, Op::Dot).empty(); }

/// The sum of `count` values of `e`; null unless it is linear in a dot product.
Expr summed(Expr e, Expr subtotal, int64_t count) {
  if (e.is(Op::Cast) && e[0].is(Op::Dot)) return ir::cast(e.dtype(), subtotal);
  const Expr times = ir::real(e.type(), static_cast<double>(count));
  if (!has_dot(e)) return e.is(Op::Mul) && e[1].is(Op::Constant) ? e[0] * (e[1] * times) : e * times;
  if ((!e.is(Op::Add) && !e.is(Op::Mul)) || has_dot(e[1])) return {};
  const Expr first = summed(e[0], subtotal, count);
  return !first ? first : e.is(Op::Mul) ? first * e[1] : first + summed(e[1], subtotal, count);
}

}  // namespace

std::optional<ScaledDot> ScaledDot::of(Expr term) {
  const ir::Exprs dots = term.dtype() == f32 && !term.is(Op::Dot) ? ir::collect(term, Op::Dot) : ir::Exprs();
  if (dots.size() != 1 || dots[0].dtype() != i32 || !summed(term, dots[0], 1)) return {};
  return ScaledDot(term, dots[0]);
}

bool ScaledDot::is_steady_along(Expr index) const {
  return !depends_on(ir::replace_values(term_, {{dot_, ir::integer(i32, 1)}}), index);
}

ir::Exprs ScaledDot::summands(Expr subtotal, int64_t count) const {
  // Added one at a time, each product is fused with its addition.
  const Expr sum = ir::simplify(summed(term_, subtotal, count));
  return sum.is(Op::Add) ? ir::Exprs{sum[0], sum[1]} : ir::Exprs{sum};
}

}  // namespace tdsl::schedule
