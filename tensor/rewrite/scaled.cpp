#include <algorithm>
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Factors further from 1 could overflow or vanish in a weight, where they would not in the sum.
bool is_moderate(Expr scale) {
  return all_elements(scale, [](double value) { return value == 0 || std::abs(std::log2(std::abs(value))) < 24; });
}

/// `sum * scale`, where `sum` is a contraction with constant weights, perhaps with a constant added.
Expr scaled(Expr sum, Expr scale, const Definition& definition) {
  if (sum.is(Op::Read) && !is_constant_read(sum)) {
    const Expr inner = definition.has_one_reader(sum.tensor()) ? definition.look_through(sum) : Expr();
    return inner && !inner.is(Op::Read) ? scaled(ir::simplify(inner), scale, definition) : Expr();
  }
  const Exprs scale_axes = axes_used(scale, definition.axes);
  if (sum.is(Op::Add) && is_constant_read(sum[1]) && axes_used(sum[1], definition.axes) == scale_axes) {
    const Expr rest = scaled(sum[0], scale, definition);
    return rest ? rest + ir::read(ir::make_compute("bias", scale_axes, sum[1] * scale), scale_axes) : Expr();
  }
  const std::optional<Contraction> product = Contraction::of(sum);
  if (!product || !is_constant_read(product->right) || axes_used(product->right, scale_axes) != scale_axes) return {};
  Exprs axes = axes_used(product->right, definition.axes);
  std::ranges::copy(axes_used(product->right, product->axes), std::back_inserter(axes));
  const bool keeps_size = ir::product(ir::extents_of(axes)) == ir::product(product->right.tensor()->shape);
  if (!keeps_size || !is_moderate(scale)) return {};
  return sum_over(product->axes,
                  product->left * ir::read(ir::make_compute("weights", axes, product->right * scale), axes));
}

}  // namespace

/// Moves a constant factor after a contraction into its constant weights, as a batch norm's after a convolution.
///
///   sum[k](x[k] * w[c, k]) * s[c]   becomes   sum[k](x[k] * weights[c, k])
std::optional<Exprs> scale_weights(const Definition& definition) {
  if (definition.elements.size() != 1 || holds(definition.elements[0], ir::kChecks | ir::kChoices)) return {};
  for (const Expr e : ir::collect(definition.elements[0], Op::Mul)) {
    const bool is_outside =
        std::ranges::all_of(ir::free_variables(e), [&](Expr v) { return std::ranges::count(definition.axes, v) > 0; });
    if (!is_outside || (e.dtype() != f32 && e.dtype() != f64) || is_constant_read(e[0]) == is_constant_read(e[1]))
      continue;
    const size_t factor = is_constant_read(e[0]) ? 0 : 1;
    const Expr sum = e[1 - factor];
    const Expr result = axes_used(sum, definition.axes).size() == axes_used(e, definition.axes).size()
                            ? scaled(sum, e[factor], definition)
                            : Expr();
    if (!result) continue;
    // Anything else that needs the sum would have it worked out twice.
    Exprs elements = with_replaced(definition, e, result);
    bool is_needed = false;
    ir::visit(elements[0], [&](Expr node) {
      return !(is_needed |= node == sum || (sum.is(Op::Read) && node.is(Op::Read) && node.tensor() == sum.tensor()));
    });
    if (!is_needed) return elements;
  }
  return {};
}

}  // namespace tdsl::rewrite
