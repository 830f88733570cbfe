#include "tensor/rewrite/dot.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/encoding.h"
#include "tensor/target/matrix.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// On a microcontroller: finishing one sum at a time, in dot products; the share of a usual pass that widening is; and
/// what a lane is worth beside a dot product, since its loads are less shared.
constexpr double kScalarFinish = 2;
constexpr double kScalarPass = 0.3;
constexpr double kLanesUsed = 0.8;
/// A patch is copied an element at a time, which takes as long as so many such passes.
constexpr double kPatchPasses = 5;

/// One factor, which is `stored - offset`.
struct Operand {
  Encoded source;
  DType type;
  /// What is taken off each value, so that it fits `type`.
  Expr shift;

  /// Over the definition's axes.
  Expr offset() const { return ir::simplify(source.at_read(source.zero) - shift); }
  bool has_offset() const { return !is_float(type) && ir::constant_value(offset()) != 0; }
  bool is_converted() const {
    return source.leaf.dtype() != type || source.value != ir::cast(source.zero.dtype(), source.leaf);
  }
};

bool fits(const ir::Range& range, DType type) {
  const ir::Range limits = ir::range_of(ir::variable("", type));
  return range.exact && range.lo >= limits.lo && range.hi <= limits.hi;
}

/// `stays_narrow` lets bytes be widened as they are loaded, which is cheap where they are loaded as vectors.
std::optional<Operand> operand_of(Expr factor, DType type, bool stays_narrow, const Contraction& product,
                                  const Definition& definition) {
  std::optional<Encoded> source = Encoded::of(factor, product.axes, definition);
  if (!source || is_float(type) != is_float(factor.dtype())) return {};
  const Expr none = ir::integer(factor.type(), 0);
  if (is_float(type)) return Operand{*source, type, none};

  // A constant loses its zero point at build time, if what is left fits.
  if (const std::optional<Encoded> centred = source->centred()) {
    const ir::Range range = centred->range();
    if (fits(range, type)) return Operand{*centred, fits(range, i8) ? i8 : type, none};
  }
  const ir::Range range = source->range();
  const ir::Range zeros = ir::range_of(source->zero);
  if (!ir::is_true(source->is_inside) && (zeros.lo < range.lo || zeros.hi > range.hi)) return {};
  for (const DType narrow : {u8, i8}) {
    if (stays_narrow && type == i16 && fits(range, narrow)) return Operand{*source, narrow, none};
  }
  if (fits(range, type)) return Operand{*source, type, none};
  const int64_t shift = range.lo - ir::range_of(ir::variable("", type)).lo;
  if (!range.exact || !fits({range.lo - shift, range.hi - shift, true}, type)) return {};
  return Operand{*source, type, ir::integer(i32, shift)};
}

/// The position of the one index that uses `axis`, if it moves in step with it.
std::optional<size_t> position_of(Expr axis, Expr read) {
  const auto uses = [&](Expr index) { return depends_on(index, axis); };
  const auto found = std::ranges::find_if(read.operands(), uses);
  if (std::ranges::count_if(read.operands(), uses) != 1 || ir::stride_of(*found, axis) != Expr(1)) return {};
  return found - read.operands().begin();
}

/// Whether an index is the axis itself, or runs with it over the channels of one group.
bool is_channel(Expr index, Expr axis) {
  const Expr start = ir::simplify(index - axis);
  return start == 0 || (axis.extent().is(Op::Constant) && !ir::collect(start, Op::Div).empty() &&
                        ir::simplify(start % axis.extent()) == 0);
}

class Builder {
 public:
  static std::optional<Builder> of(const Definition& definition, const Instruction& instruction) {
    const ir::DotForm& form = instruction.form;
    const std::optional<Contraction> product = Contraction::in(definition);
    if (!product || product->node.dtype() != form.sum()) return {};
    const bool is_broadcast = is_reused(product->left, definition.axes);
    // Widening it would save a scalar core little where each weight is read once, and take twice the memory.
    const bool stays_narrow = !is_broadcast || (instruction.is_scalar() && !is_reused(product->right, definition.axes));
    const std::optional<Operand> left = operand_of(product->left, form.left, stays_narrow, *product, definition);
    const std::optional<Operand> right = operand_of(product->right, form.right, true, *product, definition);
    if (!left || !right) return {};
    Builder builder(definition, *product, *left, *right);
    builder.choose_axis(form.depth, is_broadcast && !instruction.is_matrix(), instruction.is_scalar());
    if (instruction.is_scalar() && is_broadcast) builder.consider_patches(form.depth);
    builder.instruction_ = &instruction;
    // One float to a lane gains nothing.
    return builder.axis_ || !is_float(form.left) ? std::optional(builder) : std::nullopt;
  }

  Exprs build() const {
    const Expr left = stored("left", left_);
    const Expr right = stored("right", right_);
    const Expr step = ir::index_variable("d", 0, depth_, ir::kDotDepth);
    Exprs axes = product_.axes;
    ir::ExprMap words;
    if (axis_) {
      Expr& word = *std::ranges::find(axes, axis_);
      word = ir::index_variable(axis_.symbol()->name, 0, word_count());
      words.emplace(axis_, word * depth_ + step);
    }
    Expr total = sum_over(axes, ir::dot(step, ir::substitute(left, words), ir::substitute(right, words)));
    if (patch_words_ > 0) {
      const Expr word = ir::index_variable("k", 0, patch_words_);
      const Expr mine = in_patches("patches", left, word * depth_ + step);
      total = sum_over({word}, ir::dot(step, mine, in_patches("filters", right, word * depth_ + step)));
    }
    // sum((a - p) * (b - q)) is sum(a * b) - q * sum(a) - p * sum(b - q), also where the sums wrap.
    if (right_.has_offset()) total = total - sums_of(ir::cast(i32, left), right_.offset());
    if (left_.has_offset()) total = total - sums_of(ir::cast(i32, right) - right_.offset(), left_.offset());
    return with_replaced(definition_, product_.node, total);
  }

  std::optional<double> cycles(const Instruction& instruction, const Sizes& sizes) const {
    ProductSize size = sizes.of(product_, definition_);
    const double elements = size.rows * size.terms / size.taps;
    double passes = (left_.is_converted() ? 1 : 0) + (right_.has_offset() ? size.taps : 0);
    if (axis_) size.terms *= sizes.value(word_count()) / sizes.value(axis_.extent());
    if (patch_words_ > 0) std::tie(size.terms, passes) = std::pair(patch_words_, passes + kPatchPasses * size.taps);
    const Core& core = *sizes.target.core;
    double rate = core.*instruction.rate;
    if (instruction.is_scalar()) {
      if (depth_ != instruction.form.depth) return {};
      // Single products fill the lanes of a vector unit, and their sums are finished there too.
      const int lanes = sizes.target.integer_lanes;
      if (depth_ == 1 && std::fmod(size.columns, lanes) == 0) rate *= std::max(lanes * kLanesUsed, 1.0);
      if (depth_ > 1 && lanes > 1) size.terms += kScalarFinish;
      passes *= kScalarPass;
    }
    if (instruction.is_matrix()) {
      const std::optional<int64_t> count = axis_ ? ir::constant_value(word_count()) : std::nullopt;
      if (!count || !is_reused(product_.left, definition_.axes)) return {};
      const MatrixStep step{std::min<double>(size.rows, 2 * kMatrixSide), size.rows > kMatrixSide ? 2 : 1, 2,
                            matrix_words(*count * taps_in_a_row())};
      rate = step.rows * step.vectors * step.words / step.cycles(core);
    }
    return sizes.product_cycles(size, depth_ * size_of(right_.type), core.arithmetic_rate / rate) +
           sizes.pass_cycles(elements * passes);
  }

 private:
  Builder(const Definition& definition, Contraction product, Operand left, Operand right)
      : definition_(definition), product_(std::move(product)), left_(std::move(left)), right_(std::move(right)) {}

  /// Channels serve best. Where there are too few to fill a word, as in a first layer, neighbouring taps may.
  void choose_axis(int depth, bool may_slide, bool is_scalar) {
    const Expr left = left_.source.read;
    const Expr right = right_.source.read;
    double best = 1;
    for (const bool slides : {false, true}) {
      for (const Expr axis : product_.axes) {
        const std::optional<size_t> mine = position_of(axis, left);
        const std::optional<size_t> theirs = position_of(axis, right);
        if (!mine || !theirs || right[*theirs] != axis || slides == is_channel(left[*mine], axis)) continue;
        const auto is_single = [&](Expr extent) { return is_scalar && extent == 1; };
        const bool is_last = std::ranges::all_of(std::span(left.tensor()->shape).subspan(*mine + 1), is_single);
        if (slides && (!may_slide || !is_last || (axis_ && ir::range_of(axis_.extent()).hi >= depth))) continue;
        const int64_t count = ir::constant_value(axis.extent()).value_or(depth);
        // A word that reaches into a neighbour gives it a weight of 0, which would let its NaN in.
        if (is_float(left_.type) && left[*mine] != axis && (count % depth != 0 || !axis.extent().is(Op::Constant)))
          continue;
        const int64_t words = std::max<int64_t>((count + depth - 1) / depth, 1);
        const double filled = static_cast<double>(count) / static_cast<double>(words);
        if (filled > best || (filled == best && axis_ && is_last)) std::tie(best, axis_) = std::pair(filled, axis);
      }
    }
    if (axis_) depth_ = depth;
  }

  /// Where no axis fills half a word, as in a first layer, all the terms of a sum can be copied side by side.
  void consider_patches(int depth) {
    const int64_t terms = ir::constant_value(ir::product(ir::extents_of(product_.axes))).value_or(0);
    const int64_t along = axis_ ? ir::constant_value(axis_.extent()).value_or(depth) : 1;
    // With no padding the copy would be a view, which is never stored.
    if (2 * along >= depth || terms < depth || terms % depth == 0 || !is_constant(product_.right)) return;
    axis_ = {};
    depth_ = depth;
    patch_words_ = terms / depth + 1;
  }

  /// A read, at `place`, of a copy that has the terms of each sum in a row, and then zeros.
  Expr in_patches(std::string label, Expr read, Expr place) const {
    const Expr k = ir::index_variable("k", 0, patch_words_ * depth_);
    Exprs terms(product_.axes.size());
    Expr rest = k;
    for (size_t i = terms.size(); i-- > 0; rest = rest / product_.axes[i].extent())
      terms[i] = i > 0 ? rest % product_.axes[i].extent() : rest;
    const Expr element = select(lt(k, ir::product(ir::extents_of(product_.axes))),
                                ir::substitute(read, product_.axes, terms), ir::integer(read.type(), 0));
    const Exprs axes = axes_used(read, definition_.axes);
    return ir::read(make(std::move(label), joined(axes, {k}), element), joined(axes, {place}));
  }

  /// Along the axis. A matrix unit takes them in equal steps, which may need some that are zero.
  Expr word_count() const {
    const Expr count = ir::simplify(ir::ceil_div(axis_.extent(), depth_));
    if (!instruction_->is_matrix() || ir::constant_value(count).value_or(0) <= kMatrixSide) return count;
    const Expr steps = ir::ceil_div(count, kMatrixSide);
    return ir::simplify(ir::ceil_div(count, steps) * steps);
  }

  /// With channels innermost, the words of so many taps lie end to end.
  int64_t taps_in_a_row() const {
    const Expr left = left_.source.read;
    for (const Expr axis : product_.axes) {
      if (axis != axis_ && position_of(axis, left) == left.operands().size() - 1)
        return std::max<int64_t>(ir::constant_value(axis.extent()).value_or(1), 1);
    }
    return 1;
  }

  ir::Tensor make(std::string label, const Exprs& axes, Expr element) const {
    return ir::make_compute(std::move(label), axes, ir::simplify(element), definition_.requirements);
  }

  /// A read of the operand in its stored form, which reaches to the end of the last word. Converting and padding are
  /// two tensors, so that the operand's producer can take over the first, and write into the second.
  Expr stored(std::string label, const Operand& operand) const {
    const Encoded& source = operand.source;
    Expr value = ir::cast(operand.type, source.value - operand.shift);
    if (!operand.is_converted()) {
      value = source.leaf;
    } else if (!source.leaf.tensor()->producer->is_constant) {
      const Exprs axes = ir::axes_over(source.leaf.tensor()->shape);
      const Expr element = ir::substitute(value, {source.leaf}, {ir::read(source.leaf.tensor(), axes)});
      const ir::Tensor values = make("values", axes, element);
      // A microcontroller converts a row at a time, which it could not do for two readers.
      value = ir::read(instruction_->is_scalar() ? values : definition_.shared(values), indices_of(source.leaf));
    }
    const Expr padding = ir::cast(operand.type, source.zero - operand.shift);

    Exprs shape = source.read.tensor()->shape;
    Exprs axes = source.axes;
    Expr element = select(source.is_inside, value, padding);
    if (axis_) {
      const size_t position = position_of(axis_, source.read).value_or(0);
      const Expr end = source.read[position] == axis_ ? axis_.extent() : shape[position];
      const Expr length = ir::simplify(end + word_count() * depth_ - axis_.extent());
      axes[position] = ir::index_variable(axes[position].symbol()->name, 0, length);
      element = ir::substitute(element, {source.axes[position]}, {axes[position]});
      element = select(lt(axes[position], end), element, ir::integer(operand.type, 0));
    }
    return ir::read(make(std::move(label), axes, element), indices_of(source.read));
  }

  /// `factor * sum(term)`, with as much of it in a tensor of its own as can be.
  Expr sums_of(Expr term, Expr factor) const {
    const bool joins = factor.is(Op::Constant);
    const Exprs axes = axes_used(term, definition_.axes);
    const Expr sum = sum_over(product_.axes, term);
    const Expr read = ir::read(make("sums", axes, joins ? sum * factor : sum), axes);
    return joins ? read : read * factor;
  }

  const Definition& definition_;
  Contraction product_;
  Operand left_;
  Operand right_;
  /// The axis whose neighbouring terms share a word. With none, as in a depthwise convolution, each word holds one.
  Expr axis_;
  int depth_ = 1;
  /// Of a sum whose terms are copied side by side; else 0.
  int64_t patch_words_ = 0;
  const Instruction* instruction_ = nullptr;
};

}  // namespace

std::optional<Exprs> use_dot(const Definition& definition, const Instruction& instruction) {
  const std::optional<Builder> builder = Builder::of(definition, instruction);
  return builder ? std::optional(builder->build()) : std::nullopt;
}

/// A tensor that only the rounded copy reads is never stored, so a residual moves half the bytes.
std::optional<Exprs> read_rounded(const Definition& definition) {
  ir::ExprMap replacements;
  for (const Expr read : ir::collect(definition.elements[0], Op::Read)) {
    if (read.dtype() != f32 || read.tensor()->producer->is_constant) continue;
    const Exprs axes = ir::axes_over(read.tensor()->shape);
    const ir::Tensor own =
        ir::make_compute("values", axes, ir::simplify(ir::cast(bf16, ir::read(read.tensor(), axes))));
    if (const ir::Tensor made = definition.shared(own); made != own)
      replacements.emplace(read, ir::cast(f32, ir::read(made, indices_of(read))));
  }
  if (replacements.empty() || definition.elements.size() != 1) return {};
  return Exprs{ir::simplify(ir::replace_values(definition.elements[0], replacements))};
}

std::optional<double> dot_cycles(const Definition& definition, const Instruction& instruction, const Sizes& sizes) {
  const std::optional<Builder> builder = Builder::of(definition, instruction);
  return builder ? builder->cycles(instruction, sizes) : std::nullopt;
}

}  // namespace tdsl::rewrite
