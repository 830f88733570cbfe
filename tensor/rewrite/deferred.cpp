// The algorithm `deferred`: attention that divides last.
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/attention.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/softmax.h"

namespace tdsl::rewrite {

using ir::Expr;
using ir::Exprs;

/// Divides each result by the sum of the weights, which saves a pass over them.
///
///   sum[j](softmax(s)[i, j] * v[j, d])   becomes   sum[j](exp[i, j] * v[j, d]) * scale[i]
std::optional<Exprs> defer_division(const Definition& definition) {
  const std::optional<Attention> attention = Attention::in(definition);
  if (!attention) return {};
  const auto stored = [&](const char* label, const Exprs& axes, Expr element) {
    return ir::read(ir::make_compute(label, axes, ir::simplify(element), definition.requirements), axes);
  };
  const Expr key = attention->key;
  const Exprs rows = axes_used(attention->score, definition.axes);
  const Expr peak = stored("max", rows, Attention::peak(key, attention->score));
  const Expr weight = stored("exp", joined(rows, {key}), attention->weight(attention->score - peak));
  // The reducer takes a peak of minus infinity to mean that there are no keys.
  const Expr mark = select(lt(Expr(0), key.extent()), zero_like(peak), ir::real(peak.type(), -INFINITY));
  const Expr total = stored("sum", rows, sum_over({key}, weight));
  const Expr scale = stored("scale", rows, attention->reducer->finish({mark, total, ir::real(peak.type(), 1)}));
  return with_replaced(definition, attention->node, sum_over({key}, weight * attention->value) * scale);
}

}  // namespace tdsl::rewrite
