#include "tensor/rewrite/trimmed.h"

#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kMaxTaps = 27;
/// Storing a tap's sum and adding it in costs as much as so many more terms.
constexpr double kTermsPerTap = 32;

/// `sum[taps, channels]((is_inside ? sample : 0) * weight)`, where only the taps decide the condition.
struct PaddedProduct {
  Contraction product;
  Expr is_inside;
  Expr sample;
  Exprs taps;
  Exprs channels;
  int64_t tap_count;
};

std::optional<PaddedProduct> padded_product_in(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !is_float(product->node.dtype())) return {};
  Expr padded = product->left.is(Op::Read) ? definition.look_through(product->left) : product->left;
  if (!padded || holds(padded, ir::kChecks | ir::kLoops)) return {};
  padded = ir::simplify(padded);
  if (!padded.is(Op::Select) || padded[2] != ir::integer(padded.type(), 0) || holds(padded[0], ir::kReads)) return {};

  const Exprs taps = axes_used(padded[0], product->axes);
  const std::optional<int64_t> count = ir::constant_value(ir::product(ir::extents_of(taps)));
  if (!count || *count < 2 || *count > kMaxTaps) return {};
  Exprs channels = product->axes;
  std::erase_if(channels, [&](Expr axis) { return std::ranges::count(taps, axis) > 0; });
  return PaddedProduct{*product, padded[0], padded[1], taps, channels, *count};
}

/// One tap: its place in the window, and for each output axis the stretch over which it meets the input.
struct Tap {
  Exprs place;
  Exprs first;
  Exprs count;
};

/// None unless the condition is a box in the output axes.
std::optional<Tap> tap_at(int64_t number, const PaddedProduct& padded, const Exprs& axes) {
  Tap tap{Exprs(padded.taps.size()), Exprs(axes.size(), 0)};
  for (size_t i = tap.place.size(); i-- > 0; number /= padded.taps[i].extent().int_value())
    tap.place[i] = number % padded.taps[i].extent().int_value();

  Exprs end = ir::extents_of(axes);
  for (const Expr limit : ir::conjuncts(ir::simplify(ir::substitute(padded.is_inside, padded.taps, tap.place)))) {
    if (is_false(limit) && !axes.empty()) return Tap{tap.place, tap.first, Exprs(axes.size(), 0)};
    const Exprs used = axes_used(limit, axes);
    if (!limit.is(Op::Lt) || limit[0].type() != i64 || used.size() != 1) return {};
    const Expr slack = ir::simplify(limit[1] - limit[0] - 1);
    const std::optional<Expr> stride = ir::stride_of(slack, used[0]);
    const int64_t step = stride ? ir::constant_value(*stride).value_or(0) : 0;
    const Expr rest = ir::simplify(slack - used[0] * step);
    const auto is_exact = [](Expr e) { return ir::range_of(e).exact; };
    if (step == 0 || holds(rest, ir::kIndices) ||
        !std::ranges::all_of(Exprs{limit[0], limit[1], slack, rest}, is_exact))
      return {};
    const size_t axis = std::ranges::find(axes, used[0]) - axes.begin();
    if (step > 0) tap.first[axis] = ir::simplify(max(tap.first[axis], -(rest / step)));
    if (step < 0) end[axis] = ir::simplify(min(end[axis], rest / -Expr(step) + 1));
  }
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const bool is_whole = tap.first[axis] == 0 && end[axis] == axes[axis].extent();
    tap.count.push_back(is_whole ? end[axis] : ir::simplify(max(end[axis] - tap.first[axis], 0)));
  }
  return tap;
}

std::optional<std::vector<Tap>> taps_of(const PaddedProduct& padded, const Exprs& axes) {
  std::vector<Tap> taps;
  for (int64_t number = 0; number < padded.tap_count; ++number) {
    const std::optional<Tap> tap = tap_at(number, padded, axes);
    if (!tap) return {};
    taps.push_back(*tap);
  }
  return taps;
}

/// What one tap adds over the padding: zero, or NaN if one of its weights is not finite.
Expr blank_of(const Tap& tap, const PaddedProduct& padded, const Definition& definition) {
  const Expr weight = ir::simplify(ir::substitute(padded.product.right, padded.taps, tap.place));
  const Exprs axes = axes_used(weight, definition.axes);
  const Expr sum = sum_over(padded.channels, weight * ir::integer(weight.type(), 0));
  return ir::read(ir::make_compute("blank", axes, sum, definition.requirements), axes);
}

/// What one tap adds to an element: `blank` where it misses the input.
Expr contribution_of(const Tap& tap, Expr blank, const PaddedProduct& padded, const Definition& definition) {
  if (std::ranges::count(tap.count, 0) > 0) return blank;
  Exprs axes;
  Exprs from = padded.taps;
  Exprs to = tap.place;
  Exprs indices;
  Exprs is_inside;
  for (size_t i = 0; i < definition.axes.size(); ++i) {
    const Expr axis = definition.axes[i];
    axes.push_back(ir::index_variable(axis.symbol()->name, 0, tap.count[i]));
    from.push_back(axis);
    to.push_back(axes.back() + tap.first[i]);
    indices.push_back(axis - tap.first[i]);
    is_inside.push_back(ir::in_bounds(indices.back(), tap.count[i]));
  }
  const Expr term = ir::substitute(padded.sample * padded.product.right, from, to);
  const ir::Tensor sums =
      ir::make_compute("tap", axes, ir::simplify(sum_over(padded.channels, term)), definition.requirements);
  return select(ir::all_of(is_inside), ir::read(sums, indices), blank);
}

}  // namespace

std::optional<Exprs> trim_taps(const Definition& definition) {
  const std::optional<PaddedProduct> padded = padded_product_in(definition);
  const std::optional<std::vector<Tap>> taps = padded ? taps_of(*padded, definition.axes) : std::nullopt;
  if (!padded || !taps) return {};
  const Expr zero = ir::integer(padded->product.node.type(), 0);
  const bool is_finite = is_known_finite(padded->product.right);
  Expr total = zero;
  for (const Tap& tap : *taps) {
    const Expr part = contribution_of(tap, is_finite ? zero : blank_of(tap, *padded, definition), *padded, definition);
    if (part != zero) total = total == zero ? part : total + part;
  }
  return with_replaced(definition, padded->product.node, total);
}

std::optional<double> trimmed_cycles(const Definition& definition, const Sizes& sizes) {
  const std::optional<PaddedProduct> padded = padded_product_in(definition);
  const std::optional<std::vector<Tap>> taps = padded ? taps_of(*padded, definition.axes) : std::nullopt;
  if (!padded || !taps) return {};
  double passes = 0;
  for (const Tap& tap : *taps) {
    double covered = 1;
    for (size_t i = 0; i < tap.count.size(); ++i)
      covered *= sizes.estimate(tap.count[i]) / sizes.value(definition.axes[i].extent());
    passes += covered;
  }
  ProductSize size = sizes.of(padded->product, definition);
  size.rows *= passes / static_cast<double>(padded->tap_count);
  size.terms += kTermsPerTap * static_cast<double>(padded->tap_count);
  return sizes.product_cycles(size);
}

}  // namespace tdsl::rewrite
