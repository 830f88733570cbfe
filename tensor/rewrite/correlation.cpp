#include "tensor/rewrite/correlation.h"

#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kMaxTaps = 5;

std::optional<Window> window_at(size_t place, const Contraction& product, const Exprs& axes) {
  const Expr index = product.left[place];
  const Exprs positions = axes_used(index, axes);
  const Exprs taps = axes_used(index, product.axes);
  if (positions.size() != 1 || taps.size() != 1 || depends_on(product.right, positions[0])) return {};
  const auto uses_either = [&](Expr other) { return depends_on(other, positions[0]) || depends_on(other, taps[0]); };
  const Expr offset = ir::simplify(index - positions[0] - taps[0]);
  const int64_t count = ir::constant_value(taps[0].extent()).value_or(0);
  const bool is_window =
      !holds(offset, ir::kIndices | ir::kReads) && std::ranges::count_if(product.left.operands(), uses_either) == 1;
  return is_window && count >= 2 && count <= kMaxTaps ? std::optional(Window{place, positions[0], taps[0], offset})
                                                      : std::nullopt;
}

}  // namespace

std::optional<Correlation> Correlation::in(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !product->left.is(Op::Read) || !product->right.is(Op::Read)) return {};
  if (product->node.dtype() != f32 && product->node.dtype() != f64) return {};
  const auto is_indirect = [](Expr read) {
    return std::ranges::any_of(read.operands(), [](Expr i) { return holds(i, ir::kReads); });
  };
  if (is_indirect(product->left) || is_indirect(product->right)) return {};
  Correlation found{*product, {}, product->axes};
  for (size_t place = product->left.operands().size(); place-- > 0 && found.windows.size() < 2;) {
    const std::optional<Window> window = window_at(place, *product, definition.axes);
    if (!window) continue;
    found.windows.insert(found.windows.begin(), *window);
    std::erase(found.channels, window->tap);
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

}  // namespace tdsl::rewrite
