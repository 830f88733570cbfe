// Algorithms that work on the integers behind dequantised tensors.
#include <algorithm>
#include <cmath>

#include "tensor/arith/facts.h"
#include "tensor/arith/fold.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/encoding.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int kMaxDepth = 8;
constexpr int64_t kMaxTaps = 1 << 10;

/// `is_inside ? f32(steps) * scale : padding`.
struct Quantized {
  Expr is_inside;
  Expr steps;
  Expr scale;
};

double magnitude_of(const ir::Range& range) {
  return std::max(-static_cast<double>(range.lo), static_cast<double>(range.hi));
}

/// Through views, and margins of the value `padding`.
std::optional<Quantized> quantized(Expr e, Expr padding, const Definition& definition, int depth = 0) {
  if (depth > kMaxDepth || holds(e, ir::kLoops | ir::kChecks)) return {};
  if (e.is(Op::Read)) {
    const Expr inner = definition.look_through(e);
    return inner ? quantized(ir::simplify(inner), padding, definition, depth + 1) : std::nullopt;
  }
  if (e.is(Op::Select) && e[2] == padding) {
    std::optional<Quantized> inner = quantized(e[1], padding, definition, depth + 1);
    if (!inner || !inner->scale.is(Op::Constant)) return {};
    inner->is_inside = ir::simplify(both(e[0], inner->is_inside));
    return inner;
  }
  const Expr whole = e.is(Op::Mul) ? e[0] : e;
  const Expr scale = e.is(Op::Mul) ? e[1] : ir::real(e.type(), 1);
  if (!whole.is(Op::Cast) || !is_integer(whole[0].dtype()) || magnitude_of(ir::range_of(whole[0])) > UINT16_MAX)
    return {};
  if (scale.is(Op::Constant) ? !std::isnormal(scale.float_value()) : !is_constant_read(scale)) return {};
  return Quantized{ir::truth(true), with_uniform_constants(ir::cast(i32, whole[0])), scale};
}

struct Factor {
  /// Those of the tensor that the factor reads, and what it holds there.
  Exprs axes;
  Expr steps;
  /// Over the definition's axes.
  Expr scale;
  ir::Range range;
};

std::optional<Factor> factor_of(Expr read, const Definition& definition, const Exprs& terms) {
  if (!read.is(Op::Read)) return {};
  const Exprs axes = ir::axes_over(read.tensor()->shape);
  const std::optional<Quantized> parts = quantized(ir::read(read.tensor(), axes), ir::real(f32, 0), definition);
  if (!parts) return {};
  const Expr scale = ir::simplify(ir::substitute(parts->scale, axes, indices_of(read)));
  if (!axes_used(scale, terms).empty()) return {};
  const Expr steps = select(parts->is_inside, parts->steps, ir::integer(i32, 0));
  return Factor{axes, steps, scale, range_over(axes, steps)};
}

/// A read of a new tensor that holds the steps, in the narrowest signed type that they fit.
Expr stored(std::string label, const Factor& factor, Expr read) {
  const auto fits = [&](int64_t least) { return factor.range.lo >= least && factor.range.hi < -least; };
  const DType type = fits(INT8_MIN) && is_constant(factor.steps) ? i8 : fits(INT16_MIN) ? i16 : i32;
  return ir::read(ir::make_compute(std::move(label), factor.axes, ir::simplify(ir::cast(type, factor.steps)),
                                   read.tensor()->producer->requirements),
                  indices_of(read));
}

/// Whether one tap of a window meets the input at every position.
bool always_meets(Expr is_inside, const Exprs& taps) {
  const int64_t count = ir::constant_value(ir::product(ir::extents_of(taps))).value_or(0);
  for (int64_t number = 0; number < std::min(count, kMaxTaps); ++number) {
    Exprs place;
    for (int64_t rest = number; const Expr tap : taps) {
      place.emplace_back(rest % tap.extent().int_value());
      rest /= tap.extent().int_value();
    }
    if (ir::Facts().proves(ir::simplify(ir::substitute(is_inside, taps, place)))) return true;
  }
  return false;
}

}  // namespace

/// Sums the products of dequantised integers as integers, which is exact, and scales the sum once. A sum that might
/// not fit `i32` is made in `f64`, which holds it exactly too.
///
///   sum[k]((f32(a[k]) * s) * (f32(b[k, j]) * t[j]))   becomes   f32(sum[k](i32(a[k]) * i32(b[k, j]))) * (s * t[j])
std::optional<Exprs> multiply_integers(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || product->node.dtype() != f32) return {};
  const std::optional<Factor> left = factor_of(product->left, definition, product->axes);
  const std::optional<Factor> right = left ? factor_of(product->right, definition, product->axes) : std::nullopt;
  if (!left || !right) return {};
  const auto terms = static_cast<double>(ir::range_of(ir::product(ir::extents_of(product->axes))).hi);
  const DType wide = terms * magnitude_of(left->range) * magnitude_of(right->range) <= INT32_MAX ? i32 : f64;
  const Expr steps = ir::cast(wide, stored("steps", *left, product->left));
  const Expr total = sum_over(product->axes, steps * ir::cast(wide, stored("weights", *right, product->right)));
  return with_replaced(definition, product->node, ir::cast(f32, total) * (left->scale * right->scale));
}

/// Takes the greatest of dequantised integers as integers, since a positive scale keeps their order.
///
///   max[k](f32(q[i + k] - z) * s)   becomes   f32(greatest[i] - z) * s,   where greatest[i] = max[k](q[i + k])
std::optional<Exprs> compare_integers(const Definition& definition) {
  const Expr e = definition.elements[0];
  if (definition.elements.size() != 1 || !e.is(Op::Reduce) || e.reducer() != ir::Reducer::Max || e.dtype() != f32)
    return {};
  const Exprs taps(e.operands().begin(), e.operands().end() - 1);
  const std::optional<Quantized> parts = quantized(e.operands().back(), ir::real(f32, -HUGE_VAL), definition);
  if (!parts || !parts->scale.is(Op::Constant) || parts->scale.float_value() < 0 || !std::ranges::all_of(taps, is_box))
    return {};
  const bool has_zero = parts->steps.is(Op::Sub) && parts->steps[1].is(Op::Constant);
  const Expr wide = has_zero ? parts->steps[0] : parts->steps;
  if (!wide.is(Op::Cast) || !wide[0].is(Op::Read) || !always_meets(parts->is_inside, taps)) return {};

  const Expr narrow = wide[0];
  const Expr term =
      select(parts->is_inside, narrow, ir::real(narrow.type(), static_cast<double>(ir::range_of(narrow).lo)));
  const ir::Tensor greatest = ir::make_compute(
      "greatest", definition.axes, ir::simplify(ir::reduce(ir::Reducer::Max, taps, term)), definition.requirements);
  const Expr steps = ir::substitute(parts->steps, {narrow}, {ir::read(greatest, definition.axes)});
  return Exprs{ir::simplify(ir::cast(f32, steps) * parts->scale)};
}

}  // namespace tdsl::rewrite
