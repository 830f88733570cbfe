#include "tensor/rewrite/blocks.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/codes.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kRoundedBlock = 32;
/// In a shorter block, scaling would take longer than the products.
constexpr int64_t kLeastBlock = 16;

/// `f32(integer) * scale + offset`, where only the integer changes within a block. The offset may be null.
struct Scaled {
  Expr integer;
  Expr scale;
  Expr offset;
  /// If there are any, the integer picks one of these to stand in its place.
  std::vector<int> levels = {};

  /// Of a read of up to sixteen numbers that are bytes, or halves of them.
  static std::optional<Scaled> of_table(Expr read) {
    const ir::Range range = ir::range_of(read[0]);
    if (!range.exact || range.lo < 0 || range.hi > 15 || range.hi >= ir::constant_value(read.tensor()->shape[0]))
      return {};
    for (const double unit : {1.0, 0.5}) {
      Scaled scaled{read[0], ir::real(f32, unit)};
      for (int64_t code = 0; code <= range.hi; ++code) {
        const double level = contents_of(read.tensor()).as_double(code) / unit;
        if (level == std::round(level) && std::abs(level) <= INT8_MAX) scaled.levels.push_back(static_cast<int>(level));
      }
      if (std::ssize(scaled.levels) > range.hi) return scaled;
    }
    return {};
  }

  static std::optional<Scaled> of(Expr e, Expr term) {
    if (e.is(Op::Read) && e.operands().size() == 1 && holds(e[0], ir::kReads) && e.tensor()->producer->is_constant)
      return of_table(e);
    const auto is_steady = [&](Expr part) { return rewrite::is_steady(part, term, kLeastBlock); };
    if (e.is(Op::Cast) && is_integer(e[0].dtype())) {
      const bool has_zero = e[0].is(Op::Sub) && e[0].dtype() == i32 && holds(e[0][1], ir::kReads) &&
                            is_steady(e[0][1]) && ir::range_of(e[0]).exact;
      return Scaled{has_zero ? e[0][0] : e[0], ir::real(f32, 1), has_zero ? -ir::cast(f32, e[0][1]) : Expr()};
    }
    if (!e.is(Op::Mul) && !e.is(Op::Add) && !e.is(Op::Sub)) return {};
    const bool swaps = !e.is(Op::Sub) && is_steady(e[0]);
    const Expr other = e[swaps ? 0 : 1];
    const std::optional<Scaled> inner = swaps || is_steady(other) ? of(e[swaps ? 1 : 0], term) : std::nullopt;
    if (!inner) return {};
    if (e.is(Op::Mul))
      return Scaled{inner->integer, inner->scale * other, inner->offset ? inner->offset * other : Expr(),
                    inner->levels};
    const Expr added = e.is(Op::Sub) ? -other : other;
    return Scaled{inner->integer, inner->scale, inner->offset ? inner->offset + added : added, inner->levels};
  }

  int64_t block(Expr term) const { return block_of(offset ? scale + offset : scale, term); }
};

/// A product along one axis, with constant weights that are scaled bytes.
struct Weighted {
  Contraction product;
  Expr term;
  Scaled weight;

  static std::optional<Weighted> in(const Definition& definition) {
    const std::optional<Contraction> product = Contraction::in(definition);
    if (!product || product->axes.size() != 1 || product->node.dtype() != f32 || !is_constant(product->right))
      return {};
    const Expr term = product->axes[0];
    const Exprs axes = axes_used(product->right, joined(definition.axes, {term}));
    if (ir::constant_value(ir::product(ir::extents_of(axes))).value_or(0) == 0 || !depends_on(product->right, term))
      return {};
    const auto is_wide = [](Expr e) { return is_constant_read(e) && e.dtype() == f32; };
    const Expr e = written_out(product->right, definition, is_wide);
    const bool is_plain =
        !holds(e, ir::kLoops | ir::kChecks) &&
        std::ranges::all_of(ir::tensors_read(e), [](ir::Tensor t) { return t->producer->is_constant; });
    const std::optional<Scaled> weight = is_plain ? Scaled::of(e, term) : std::nullopt;
    if (!weight) return {};
    const ir::Range range = ir::range_of(weight->integer);
    const bool is_small = range.exact && range.lo >= -UINT8_MAX && range.hi <= UINT8_MAX;
    return is_small && !is_steady(weight->integer, term, 2) ? std::optional(Weighted{*product, term, *weight})
                                                            : std::nullopt;
  }
};

/// What a `coarse` tensor holds where `e` reads it, through views; null if it reads none.
Expr behind_coarse(Expr e, const Definition& definition) {
  while (e && e.is(Op::Read)) {
    const Expr inner = definition.look_through(e);
    if (inner && ir::as<ir::Compute>(e.tensor())->is_coarse) return inner;
    e = inner;
  }
  return {};
}

/// A read of a tensor that holds `element` over those of the definition's axes that it uses, and then `last`.
Expr stored(const char* label, Expr element, Expr last, const Definition& definition) {
  const Exprs axes = joined(axes_used(element, definition.axes), {last});
  return ir::read(definition.shared(ir::make_compute(label, axes, ir::simplify(element), definition.requirements)),
                  axes);
}

/// Blocks of the terms of a sum.
struct Blocks {
  Blocks(Expr term, int64_t size)
      : term(term),
        size(size),
        number(ir::index_variable("block", 0, term.extent().int_value() / size)),
        step(ir::index_variable("k", 0, size)) {}

  /// `e`, which is over the terms, at a step of a block.
  Expr inside(Expr e) const { return ir::simplify(ir::substitute(e, {term}, {number * size + step})); }
  /// `e`, which is over the blocks, at a term.
  Expr around(Expr e) const { return ir::simplify(ir::substitute(e, {number}, {term / size})); }

  Expr term;
  int64_t size;
  Expr number;
  Expr step;
};

}  // namespace

bool is_coarse_product(const Definition& definition, DType type) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !behind_coarse(product->left, definition) || !is_constant(product->right)) return false;
  const Expr weight =
      written_out(product->right, definition, [](Expr e) { return is_constant_read(e) && e.dtype() == f32; });
  return weight.is(Op::Cast) && weight[0].dtype() == type;
}

Codes codes_in(const Definition& definition) {
  const std::optional<Weighted> found = Weighted::in(definition);
  const std::optional<Code> code =
      found ? code_of(found->weight.integer, u8, found->term, definition.axes, found->weight.levels) : std::nullopt;
  return !code ? Codes::None : code->is_packed ? Codes::Packed : Codes::Bytes;
}

std::optional<Exprs> round_by_blocks(const Definition& definition) {
  const std::optional<Weighted> found = Weighted::in(definition);
  const Expr x = found ? behind_coarse(found->product.left, definition) : Expr();
  if (!x || found->term.extent().int_value() % kRoundedBlock != 0) return {};
  if (!depends_on(x, found->term) || !std::ranges::all_of(axes_used(x, definition.axes), is_box)) return {};
  const Blocks blocks(found->term, kRoundedBlock);
  const Expr largest = reduce(ir::Reducer::Max, {blocks.step}, unary(Op::Abs, blocks.inside(x)));
  const Expr scale =
      blocks.around(stored("scales", largest * ir::real(f32, 1.0 / INT8_MAX), blocks.number, definition));
  // A block of zeros, or one with a NaN or an infinity, has NaN here. Its scale then decides.
  const Expr ratio = x * (ir::real(f32, 1) / scale);
  const Expr step =
      ir::cast(i8, select(ne(ratio, ratio), ir::real(f32, 0), unary(Op::Round, ratio)) + ir::real(f32, 0));
  const Expr rounded = ir::cast(f32, stored("steps", step, found->term, definition)) * scale;
  return with_replaced(definition, found->product.node, sum_over({found->term}, rounded * found->product.right));
}

std::optional<Exprs> use_dot_by_blocks(const Definition& definition, const ir::DotForm& form) {
  const std::optional<Weighted> found = is_float(form.left) ? std::nullopt : Weighted::in(definition);
  if (!found) return {};
  const auto& [product, term, weight] = *found;
  const Expr inner = product.left.is(Op::Read) ? definition.look_through(product.left) : Expr();
  const std::optional<Scaled> input = Scaled::of(ir::simplify(inner ? inner : product.left), term);
  if (!input || input->offset || !input->levels.empty()) return {};
  Expr steps = ir::simplify(ir::cast(i8, input->integer));
  const ir::Range range = ir::range_of(input->integer);
  const int64_t size = std::min({weight.block(term), input->block(term), kRoundedBlock});
  if (!steps.is(Op::Read) || steps.operands().back() != term || range.lo < INT8_MIN || range.hi > INT8_MAX ||
      !std::has_single_bit(static_cast<uint64_t>(size)) || term.extent().int_value() % size != 0)
    return {};
  const std::optional<Code> code = code_of(weight.integer, form.left, term, definition.axes, weight.levels);
  if (!code || (code->is_packed && form.depth != 4)) return {};

  const Blocks blocks(term, size);
  // Each word of a block takes an equal share of what the block adds, so that the terms stay alike.
  const Expr share = ir::real(f32, static_cast<double>(form.depth) / static_cast<double>(size));
  const auto totals = [&, steps](Expr factor) {
    const Expr sum = ir::cast(f32, sum_over({blocks.step}, ir::cast(i32, blocks.inside(steps))));
    return blocks.around(stored("totals", sum * blocks.inside(input->scale * factor), blocks.number, definition));
  };
  if (form.right != i8) steps = stored("wide", ir::cast(form.right, steps), term, definition);
  const Expr word = ir::index_variable(term.symbol()->name, 0, term.extent().int_value() / form.depth);
  const Expr place = ir::index_variable("d", 0, form.depth, ir::kDotDepth);
  const auto in_word = [&, term = term](Expr e) {
    return ir::simplify(ir::substitute(e, {term}, {word * form.depth + place}));
  };

  const Expr whole = ir::cast(f32, form.right == i8 ? ir::dot(place, in_word(code->code), in_word(steps))
                                                    : ir::dot(place, in_word(steps), in_word(code->code)));
  const Expr scale = recoded(ir::simplify(weight.scale), term, definition.axes);
  const Expr shift = ir::real(f32, static_cast<double>(code->shift));
  Expr value = whole * (input->scale * scale);
  if (weight.offset) {
    const Expr offset = recoded(ir::simplify(weight.offset), term, definition.axes);
    value = value + totals(ir::real(f32, 1)) * (code->shift == 0 ? offset : offset + scale * shift) * share;
  } else if (code->shift != 0) {
    value = (whole * input->scale + totals(shift) * share) * scale;
  }
  return with_replaced(definition, product.node, sum_over({word}, in_word(value)));
}

}  // namespace tdsl::rewrite
