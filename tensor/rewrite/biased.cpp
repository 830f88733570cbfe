#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Joins a bias with what a zero point has left after a sum of integers, so that one constant is stored and added.
///
///   y[c] = sum[k](x[k] * w[c, k]) - sums[c];  y[c] + b[c]   becomes   sum[k](x[k] * w[c, k]) + bias[c]
std::optional<Exprs> join_biases(const Definition& definition) {
  const Expr e = definition.elements[0];
  if (definition.elements.size() != 1 || !e.is(Op::Add) || e.dtype() != i32) return {};
  const size_t own = is_constant_read(e[0]) ? 0 : 1;
  const Expr read = e[1 - own];
  if (!is_constant_read(e[own]) || !read.is(Op::Read) || read.tensor()->shape != ir::extents_of(definition.axes) ||
      indices_of(read) != ir::simplify(definition.axes) || !definition.has_one_reader(read.tensor()))
    return {};
  const Expr inner = definition.look_through(read);
  if (!inner || !inner.is(Op::Sub) || !inner[0].is(Op::Reduce) || !is_constant_read(inner[1]) ||
      holds(inner, ir::kChecks))
    return {};
  const Expr bias = ir::simplify(e[own] - inner[1]);
  const Exprs axes = axes_used(bias, definition.axes);
  return Exprs{ir::simplify(inner[0] + ir::read(ir::make_compute("bias", axes, bias), axes))};
}

}  // namespace tdsl::rewrite
