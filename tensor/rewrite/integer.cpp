#include <algorithm>
#include <cmath>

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

constexpr int kMaxDepth = 6;

/// `f32(steps) * scale`.
struct Quantized {
  Expr steps;
  Expr scale;
};

double magnitude_of(Expr steps) {
  const ir::Range range = ir::range_of(steps);
  return std::max(-static_cast<double>(range.lo), static_cast<double>(range.hi));
}

/// Through views and zero padding.
std::optional<Quantized> quantized(Expr e, const Definition& definition, int depth) {
  if (depth > kMaxDepth || holds(e, ir::kLoops | ir::kChecks)) return {};
  if (e.is(Op::Read)) {
    const Expr inner = definition.look_through(e);
    return inner ? quantized(ir::simplify(inner), definition, depth + 1) : std::nullopt;
  }
  if (e.is(Op::Select) && e[2] == ir::integer(e.type(), 0)) {
    const std::optional<Quantized> inner = quantized(e[1], definition, depth + 1);
    if (!inner || !inner->scale.is(Op::Constant)) return {};
    return Quantized{select(e[0], inner->steps, ir::integer(i32, 0)), inner->scale};
  }
  if (!e.is(Op::Mul) || !e[0].is(Op::Cast) || !is_integer(e[0][0].dtype()) || magnitude_of(e[0][0]) > INT16_MAX)
    return {};
  const bool is_scale = (e[1].is(Op::Constant) && std::isnormal(e[1].float_value())) || is_constant_read(e[1]);
  return is_scale ? std::optional(Quantized{ir::cast(i32, e[0][0]), e[1]}) : std::nullopt;
}

struct Factor {
  Expr steps;
  Expr scale;
  double magnitude;
};

/// The steps are read from a new tensor of the same shape as the one that `read` reads.
std::optional<Factor> factor_of(std::string label, Expr read, const Definition& definition, const Exprs& terms) {
  if (!read.is(Op::Read)) return {};
  const Exprs axes = ir::axes_over(read.tensor()->shape);
  const std::optional<Quantized> parts = quantized(ir::read(read.tensor(), axes), definition, 0);
  if (!parts) return {};
  const Exprs indices(read.operands().begin(), read.operands().end());
  const Expr scale = ir::simplify(ir::substitute(parts->scale, axes, indices));
  if (!axes_used(scale, terms).empty()) return {};
  const ir::Tensor steps = ir::make_compute(std::move(label), axes, ir::simplify(ir::cast(i16, parts->steps)),
                                            read.tensor()->producer->requirements);
  return Factor{ir::cast(i32, ir::read(steps, indices)), scale, magnitude_of(parts->steps)};
}

}  // namespace

/// Sums the products of dequantised integers as integers, which is exact, and scales the sum once.
///
///   sum[k]((f32(a[k]) * s) * (f32(b[k, j]) * t[j]))   becomes   f32(sum[k](i32(a[k]) * i32(b[k, j]))) * (s * t[j])
std::optional<Exprs> multiply_integers(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || product->node.dtype() != f32 || !is_reused(product->left, definition)) return {};
  const std::optional<Factor> left = factor_of("steps", product->left, definition, product->axes);
  const std::optional<Factor> right =
      left ? factor_of("weights", product->right, definition, product->axes) : std::nullopt;
  const auto terms = static_cast<double>(ir::range_of(ir::product(ir::extents_of(product->axes))).hi);
  if (!left || !right || terms * left->magnitude * right->magnitude > INT32_MAX) return {};
  const Expr total = ir::cast(f32, sum_over(product->axes, left->steps * right->steps));
  return with_replaced(definition, product->node, total * (left->scale * right->scale));
}

}  // namespace tdsl::rewrite
