#include "tensor/rewrite/sizes.h"

#include <algorithm>
#include <cmath>

#include "tensor/ir/visit.h"
#include "tensor/target/cost.h"

namespace tdsl::rewrite {
namespace {

/// With few columns a product wastes lanes, or pays this much to take its input in another order.
constexpr double kMostWaste = 1.25;
constexpr double kInstructionsPerPass = 4;

}  // namespace

double Sizes::value(ir::Expr extent) const { return std::max(estimate(extent), 1.0); }

double Sizes::filled(double count) const { return std::ceil(count / target.lanes(4)) * target.lanes(4); }

ProductSize Sizes::of(const Contraction& product, const Definition& definition) const {
  ProductSize size;
  for (const ir::Expr axis : definition.axes)
    (depends_on(product.right, axis) ? size.columns : size.rows) *= value(axis.extent());
  const ir::Exprs reads = ir::collect(product.left, ir::Op::Read);
  for (const ir::Expr axis : product.axes) {
    size.terms *= value(axis.extent());
    if (!reads.empty() && std::ranges::count(reads[0].operands(), axis) == 0) size.taps *= value(axis.extent());
  }
  return size;
}

double Sizes::product_cycles(const ProductSize& size, int weight_bytes, double instructions) const {
  const Work fetching{.moved = size.terms * size.columns * weight_bytes, .working_set = HUGE_VAL};
  Work work = fetching;
  work.vector_bytes = target.vector_bytes;
  work.arithmetic = size.rows * size.terms * std::min(filled(size.columns), size.columns * kMostWaste) /
                    target.lanes(4) * instructions;
  return cycles(work, *target.core) + kExposed * cycles(fetching, *target.core);
}

double Sizes::pass_cycles(double elements) const {
  return cycles({.arithmetic = elements / target.lanes(4) * kInstructionsPerPass, .vector_bytes = target.vector_bytes},
                *target.core);
}

std::optional<double> direct_cycles(const Definition& definition, const Sizes& sizes) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product) return {};
  // Integers have no multiply-add, and must be widened too.
  return sizes.product_cycles(sizes.of(*product, definition), 4, is_float(product->node.dtype()) ? 1 : 3);
}

}  // namespace tdsl::rewrite
