#include <algorithm>
#include <cmath>

#include "tensor/arith/facts.h"
#include "tensor/arith/fold.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int kMaxDepth = 8;

/// `e` with the element-wise tensors that it reads along `axis` written out.
Expr opened(Expr e, Expr axis, const Definition& definition) {
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    e = ir::simplify(ir::transform(e, [&](Expr node) {
      const bool may_open = node.is(Op::Read) && !is_constant_read(node) && depends_on(node, axis);
      const Expr inner = may_open ? definition.look_through(node) : Expr();
      return inner && inner->height < kMaxDepth && !holds(inner, ir::kLoops | ir::kChecks) ? inner : node;
    }));
  }
  return e;
}

/// Whether `e` is the axis's own value: itself, or a table that counts from 0.
bool counts(Expr e, Expr axis) {
  const std::optional<int64_t> count = ir::constant_value(axis.extent());
  if (e == axis) return true;
  if (!count || *count > 1 << 24 || axes_used(e, {axis}).size() != ir::free_variables(e).size()) return false;
  if (e.is(Op::Cast)) return e[0] == axis && size_of(e.dtype()) >= 4;
  if (!is_constant_read(e) || ir::product(e.tensor()->shape) != *count || std::ranges::count(e.operands(), axis) != 1)
    return false;
  for (int64_t i = 0; i < *count; ++i) {
    if (ir::constant_at(contents_of(e.tensor()), i) != ir::integer(e.type(), i)) return false;
  }
  return true;
}

/// What the terms that a look-up leaves out add to `chosen`: NaN if any of their weights is not finite.
Expr with_other_terms(Expr chosen, const Contraction& product, const Definition& definition) {
  if (!is_float(chosen.dtype()) || is_known_finite(product.right)) return chosen;
  const auto is_wild = [](Expr weight) { return ir::cast(i64, ne(weight - weight, weight - weight)); };
  const Exprs axes = axes_used(product.right, definition.axes);
  const ir::Tensor wild =
      ir::make_compute("wild", axes, sum_over(product.axes, is_wild(product.right)), definition.requirements);
  return select(lt(is_wild(chosen), ir::read(wild, axes)), ir::real(chosen.type(), NAN), chosen);
}

}  // namespace

/// Turns a product with a one-hot vector into a look-up.
///
///   sum[k](f32(id == k) * w[k, j])   becomes   0 <= id && id < K ? w[id, j] : 0
std::optional<Exprs> select_term(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || product->axes.size() != 1 || !product->right.is(Op::Read)) return {};
  const Expr axis = product->axes[0];
  const Expr mask = opened(product->left, axis, definition);
  const bool is_flag = (mask.is(Op::Cast) || (mask.is(Op::Select) && mask[1] == ir::integer(mask.type(), 1) &&
                                              mask[2] == ir::integer(mask.type(), 0)));
  if (!is_flag || !mask[0].is(Op::Eq)) return {};
  for (const size_t side : {0, 1}) {
    const Expr key = mask[0][1 - side];
    if (depends_on(key, axis) || key.dtype() == u64 || key.dtype() == boolean || !counts(mask[0][side], axis)) continue;
    const Expr place = ir::cast(i64, key);
    const Expr is_hit = both(ir::in_bounds(place, axis.extent()),
                             is_float(key.dtype()) ? eq(ir::cast(key.dtype(), place), key) : ir::truth(true));
    const Expr chosen = select(is_hit, ir::substitute(product->right, {axis}, {place}), ir::integer(mask.type(), 0));
    return with_replaced(definition, product->node, with_other_terms(chosen, *product, definition));
  }
  return {};
}

}  // namespace tdsl::rewrite
