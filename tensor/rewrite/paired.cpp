#include "tensor/rewrite/paired.h"

#include <algorithm>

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

Expr word(int64_t value) { return ir::integer(i32, value); }

/// The operand of a shift by half a word, in every lane if the shift was; else null.
Expr shifted(Expr e, Op shift) {
  if (!e) return {};
  if (e.is(Op::Broadcast)) {
    const Expr scalar = shifted(e[0], shift);
    return scalar ? ir::broadcast(scalar, e.lanes()) : Expr();
  }
  return e.is(shift) && ir::constant_value(e[1]) == 16 ? e[0] : Expr();
}

/// The one read that a factor is a function of, if the factor fits 16 bits.
Expr source_of(Expr factor) {
  const Exprs reads = ir::collect(factor, Op::Read);
  const ir::Range range = ir::range_of(factor);
  if (reads.size() != 1 || !range.exact || range.lo < INT16_MIN || range.hi > INT16_MAX) return {};
  return holds(ir::substitute(factor, reads, {ir::integer(reads[0].type(), 0)}), ir::kIndices) ? Expr() : reads[0];
}

/// The position of the one index that uses `axis`, if it is the axis itself.
std::optional<size_t> position_of(Expr axis, Expr read) {
  const auto found = std::ranges::find(read.operands(), axis);
  const auto uses = std::ranges::count_if(read.operands(), [&](Expr index) { return depends_on(index, axis); });
  return found != read.operands().end() && uses == 1 ? std::optional(found - read.operands().begin()) : std::nullopt;
}

/// The word that holds a factor at steps `2 pair` and `2 pair + 1` of `axis`.
Expr paired(std::string label, Expr factor, Expr read, Expr axis, Expr pair, const Definition& definition) {
  const size_t position = position_of(axis, read).value_or(0);
  Exprs shape = read.tensor()->shape;
  shape[position] = pair.extent();
  const Exprs axes = ir::axes_over(shape);
  const auto half = [&](int64_t which) {
    Exprs indices = axes;
    indices[position] = 2 * axes[position] + which;
    return select(lt(indices[position], axis.extent()),
                  ir::substitute(factor, {read}, {ir::read(read.tensor(), indices)}), word(0));
  };
  const Expr both_halves =
      binary(Op::BitOr, binary(Op::BitAnd, half(0), word(0xffff)), binary(Op::Shl, half(1), word(16)));
  Exprs indices(read.operands().begin(), read.operands().end());
  indices[position] = pair;
  return ir::read(ir::make_compute(std::move(label), axes, ir::simplify(both_halves), definition.requirements),
                  indices);
}

}  // namespace

std::optional<std::pair<Expr, Expr>> paired_words(Expr e) {
  if (!e.is(Op::Add) || e.dtype() != i32 || !e[0].is(Op::Mul) || !e[1].is(Op::Mul)) return {};
  const Expr a = shifted(e[1][0], Op::Shr);
  const Expr b = shifted(e[1][1], Op::Shr);
  const auto low = [](Expr half) { return shifted(shifted(half, Op::Shr), Op::Shl); };
  return a && b && low(e[0][0]) == a && low(e[0][1]) == b ? std::optional(std::pair(a, b)) : std::nullopt;
}

/// Stores the factors of an integer contraction two to a word, so that one instruction adds two products to a lane.
/// It is exact.
///
///   sum[k: K](i32(a[i, k]) * i32(b[k, j]))
///   becomes   sum[p: K / 2](low(left[i, p]) * low(right[p, j]) + high(left[i, p]) * high(right[p, j]))
std::optional<Exprs> pair_products(const Definition& definition) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || product->node.dtype() != i32) return {};
  const Expr left = source_of(product->left);
  const Expr right = source_of(product->right);
  if (!left || !right) return {};
  // Unless some element is used again, making the words is more work than they save.
  if (!is_reused(left, definition) || (!is_reused(right, definition) && !is_constant_read(right))) return {};

  Exprs axes = product->axes;
  const auto axis = std::ranges::find_if(axes, [&](Expr a) { return position_of(a, left) && position_of(a, right); });
  if (axis == axes.end()) return {};
  const Expr pair = ir::index_variable(axis->symbol()->name, 0, ir::ceil_div(axis->extent(), 2));
  const Expr a = paired("left", product->left, left, *axis, pair, definition);
  const Expr b = paired("right", product->right, right, *axis, pair, definition);
  *axis = pair;
  const auto high = [](Expr e) { return binary(Op::Shr, e, word(16)); };
  const auto low = [&](Expr e) { return high(binary(Op::Shl, e, word(16))); };
  return with_replaced(definition, product->node, sum_over(axes, low(a) * low(b) + high(a) * high(b)));
}

}  // namespace tdsl::rewrite
