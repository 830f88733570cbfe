#include "tensor/rewrite/correlation.h"

#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kMaxTaps = 5;

/// With the dilation, which is how far apart its taps are.
std::optional<std::pair<Window, int64_t>> window_at(size_t place, const Contraction& product, const Exprs& axes) {
  const Expr index = product.left[place];
  const Exprs positions = axes_used(index, axes);
  const Exprs taps = axes_used(index, product.axes);
  if (positions.size() != 1 || taps.size() != 1 || depends_on(product.right, positions[0])) return {};
  const auto uses_either = [&](Expr other) { return depends_on(other, positions[0]) || depends_on(other, taps[0]); };
  const int64_t dilation = ir::constant_value(ir::stride_of(index, taps[0]).value_or(0)).value_or(0);
  const Expr offset = ir::simplify(index - positions[0] - taps[0] * dilation);
  const int64_t count = ir::constant_value(taps[0].extent()).value_or(0);
  const bool is_window =
      !holds(offset, ir::kIndices | ir::kReads) && std::ranges::count_if(product.left.operands(), uses_either) == 1;
  if (!is_window || dilation < 1 || count < 2 || count > kMaxTaps) return {};
  return std::pair(Window{place, positions[0], taps[0], offset}, dilation);
}

/// The one that a definition has, if it multiplies elements of floats that its loops alone pick.
std::optional<Contraction> plain_product(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !product->left.is(Op::Read) || !product->right.is(Op::Read)) return {};
  if (product->node.dtype() != f32 && product->node.dtype() != f64) return {};
  const auto is_indirect = [](Expr read) {
    return std::ranges::any_of(read.operands(), [](Expr i) { return holds(i, ir::kReads); });
  };
  return is_indirect(product->left) || is_indirect(product->right) ? std::nullopt : product;
}

}  // namespace

std::optional<Correlation> Correlation::in(const Definition& definition) {
  const std::optional<Contraction> product = plain_product(definition);
  if (!product) return {};
  Correlation found{*product, {}, product->axes};
  for (size_t place = product->left.operands().size(); place-- > 0 && found.windows.size() < 2;) {
    const auto window = window_at(place, *product, definition.axes);
    if (!window || window->second != 1) continue;
    found.windows.insert(found.windows.begin(), window->first);
    std::erase(found.channels, window->first.tap);
  }
  return found.windows.empty() ? std::nullopt : std::optional(found);
}

Exprs Correlation::positions() const {
  Exprs all;
  for (const Window& window : windows) all.push_back(window.position);
  return all;
}

Exprs Correlation::taps() const {
  Exprs all;
  for (const Window& window : windows) all.push_back(window.tap);
  return all;
}

Expr Correlation::sample(const Exprs& steps) const {
  Exprs indices = indices_of(product.left);
  for (size_t w = 0; w < windows.size(); ++w) indices[windows[w].place] = steps[w] + windows[w].offset;
  return ir::read(product.left.tensor(), indices);
}

Undilated Undilated::of(const Definition& definition) {
  Undilated result{definition, {}};
  const std::optional<Contraction> product = plain_product(definition);
  if (!product || Correlation::in(definition)) return result;
  Exprs& axes = result.definition.axes;
  // The axes of the input by phases, what the product reads of it, and where that is in the input.
  Exprs own = ir::axes_over(product->left.tensor()->shape);
  Exprs source = own;
  Exprs indices = indices_of(product->left);
  Expr exists = ir::truth(true);
  for (size_t place = 0; place < source.size(); ++place) {
    const auto found = window_at(place, *product, definition.axes);
    if (!found || found->second == 1) continue;
    const auto& [window, dilation] = *found;
    const Expr count = ir::simplify(ir::ceil_div(window.position.extent(), dilation));
    const Expr position = ir::index_variable(window.position.symbol()->name, 0, count);
    const Expr phase = ir::index_variable("phase", 0, dilation);
    own[place] = ir::index_variable(position.symbol()->name, 0, ir::simplify(count + (window.taps() - 1)));
    own.push_back(ir::index_variable("phase", 0, dilation));
    const Expr step = own[place] * dilation + own.back();
    source[place] = step + window.offset;
    exists = both(exists, lt(step, window.position.extent() + (window.taps() - 1) * dilation));
    indices[place] = position + window.tap;
    indices.push_back(phase);
    *std::ranges::find(axes, window.position) = position;
    axes.push_back(phase);
    result.axes.insert({{position, window.position / dilation}, {phase, window.position % dilation}});
  }
  if (result.axes.empty()) return result;
  const Expr element = select(exists, ir::read(product->left.tensor(), source), ir::real(product->left.type(), 0));
  const ir::Tensor phases = ir::make_compute("phases", own, ir::simplify(element), definition.requirements);
  result.definition.elements = {ir::simplify(sum_over(product->axes, ir::read(phases, indices) * product->right))};
  return result;
}

}  // namespace tdsl::rewrite
