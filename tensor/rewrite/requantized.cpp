#include <algorithm>
#include <cmath>

#include "tensor/arith/fold.h"
#include "tensor/arith/graph_map.h"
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

constexpr int kMaxDepth = 12;
/// A definition no taller than this is little more than a conversion, and costs less to repeat than to store.
constexpr uint32_t kCheapHeight = 8;
/// Factors further from 1 could overflow or vanish where their parts would not.
constexpr double kMaxExponent = 40;

/// Whether integers are summed on the way to `e`, so that it is already as far from a float sum as rounding takes it.
bool follows_integer_sum(Expr e, const Definition& definition) {
  ir::Tensors seen;
  for (Exprs pending = {e}; !pending.empty() && seen.size() < kMaxDepth;) {
    const Expr next = pending.back();
    pending.pop_back();
    const auto is_integer_sum = [](Expr sum) { return is_integer(sum.dtype()) && sum.reducer() == ir::Reducer::Sum; };
    if (std::ranges::any_of(ir::collect(next, Op::Reduce), is_integer_sum)) return true;
    for (const Expr read : holds(next, ir::kLoops) ? Exprs() : ir::collect(next, Op::Read)) {
      if (is_constant_read(read) || std::ranges::count(seen, read.tensor()) > 0) continue;
      seen.push_back(read.tensor());
      if (const Expr inner = definition.look_through(read)) pending.push_back(inner);
    }
  }
  return false;
}

/// Carries a constant factor down through the sums, products and clamps that lead to a rounding.
class Scaler {
 public:
  explicit Scaler(const Definition& definition) : definition_(definition) {}

  /// `e * factor`. The factor is a constant in `f64`.
  Expr scaled(Expr e, Expr factor, int depth = 0) {
    const auto wide = [](Expr constant) { return ir::cast(f64, constant); };
    if (is_constant(e)) return folded(wide(e) * factor);
    if (depth > kMaxDepth) return e * folded(factor);
    const auto inner = [&](Expr operand, Expr by) { return scaled(operand, ir::simplify(by), depth + 1); };
    if (const Expr body = opened(e)) return inner(body, factor);
    const bool is_positive = factor.is(Op::Constant) && factor.float_value() > 0;
    if (e.is(Op::Add) || e.is(Op::Sub) || ((e.is(Op::Min) || e.is(Op::Max)) && is_positive)) {
      const Expr first = inner(e[0], factor);
      return binary(e.op(), first, inner(e[1], factor));
    }
    if (e.is(Op::Div) && is_constant(e[1])) return inner(e[0], factor / wide(e[1]));
    if (e.is(Op::Mul) && is_constant(e[1])) return inner(e[0], factor * wide(e[1]));
    if (e.is(Op::Mul) && is_constant(e[0])) return inner(e[1], factor * wide(e[0]));
    return (e.is(Op::Cast) ? ir::cast(f32, integers(e[0], depth)) : e) * folded(factor);
  }

  /// No factor is extreme, and no sum that was taken in is still read from its tensor.
  bool holds_for(const Exprs& elements) const {
    return is_moderate_ && std::ranges::count(ir::tensors_read(elements[0]), summed_) == 0;
  }

 private:
  /// The definition of a tensor that is better written out here; else null.
  Expr opened(Expr e) {
    const Expr body = e.is(Op::Read) && size_of(e.dtype()) == 4 ? definition_.look_through(e) : Expr();
    if (!body || holds(body, ir::kChecks)) return {};
    const Expr simple = ir::simplify(body);
    if (!holds(simple, ir::kLoops) && simple->height <= kCheapHeight) return simple;
    const bool is_aligned = e.tensor()->shape == ir::extents_of(definition_.axes) &&
                            indices_of(e) == ir::simplify(definition_.axes) && definition_.has_one_reader(e.tensor());
    if (!is_aligned || (holds(simple, ir::kLoops) && summed_ != nullptr)) return {};
    if (holds(simple, ir::kLoops)) summed_ = e.tensor();
    return simple;
  }

  /// An integer, with the sum and the bias behind it written out.
  Expr integers(Expr e, int depth) {
    if (depth > kMaxDepth || is_constant(e) || !is_integer(e.dtype())) return e;
    if (const Expr body = opened(e)) return integers(body, depth + 1);
    return e.is(Op::Add) ? map_operands(e, [&](Expr operand) { return integers(operand, depth + 1); }) : e;
  }

  Expr folded(Expr constant) {
    const Expr value = ir::simplify(ir::cast(f32, constant));
    const Exprs axes = axes_used(value, definition_.axes);
    const Expr result = value.is(Op::Constant) ? value : ir::read(ir::make_compute("factor", axes, value), axes);
    is_moderate_ &= all_elements(result, [](double number) { return std::abs(number) < std::exp2(kMaxExponent); });
    return result;
  }

  const Definition& definition_;
  ir::Tensor summed_ = nullptr;
  bool is_moderate_ = true;
};

/// What `cast(T, (x != x ? 0 : round(x)) + zero)` comes to, if `x` is `f32(q - zero)` for a `q` of type `T`.
Expr unchanged(Expr element, Expr x) {
  if (!x.is(Op::Cast) || !element.is(Op::Cast) || !element[0].is(Op::Add)) return {};
  const bool has_zero = x[0].is(Op::Sub) && x[0][1].is(Op::Constant);
  const Expr wide = has_zero ? x[0][0] : x[0];
  const Expr narrow = wide.is(Op::Cast) ? wide[0] : wide;
  const Expr zero = ir::real(f32, has_zero ? static_cast<double>(x[0][1].int_value()) : 0);
  const Expr steps = select(ne(x, x), ir::real(f32, 0), ir::unary(Op::Round, x));
  const bool is_same = narrow.dtype() == element.dtype() && size_of(narrow.dtype()) <= 2 && size_of(wide.dtype()) != 2;
  return is_same && element[0] == ir::simplify(steps + zero) ? narrow : Expr();
}

/// The integers that a quantisation gives back, if it undoes what made each part of its input, as of a pad or a concat.
Expr copy_of(Expr element, const Definition& definition, int depth = 0) {
  const Exprs roundings = holds(element, ir::kLoops) ? Exprs() : ir::collect(element, Op::Round);
  if (roundings.size() != 1 || depth > kMaxDepth) return element.is(Op::Constant) ? element : Expr();
  const Expr x = roundings[0][0];
  const Expr input = x.is(Op::Div) ? x[0] : x;
  const auto copy = [&](Expr part) {
    return copy_of(ir::simplify(ir::replace_values(element, {{input, part}})), definition, depth + 1);
  };
  if (const Expr inner = definition_at(input, definition)) return copy(inner);
  if (input.is(Op::Select) && !holds(input[0], ir::kReads)) {
    const Expr first = copy(input[1]);
    const Expr second = first ? copy(input[2]) : Expr();
    return second ? select(input[0], first, second) : Expr();
  }
  const bool cancels = x.is(Op::Div) && input.is(Op::Mul) && input[1] == x[1] && x[1].is(Op::Constant) &&
                       std::abs(std::log2(std::abs(x[1].float_value()))) < kMaxExponent;
  const Expr steps = cancels ? input[0] : x;
  return unchanged(ir::simplify(ir::replace_values(element, {{x, steps}})), steps);
}

}  // namespace

/// Folds the scales between an integer sum and the rounding after it into one factor and one offset, and takes the sum
/// in, so that its result is stored only as narrow integers. Quantising what was just dequantised by the same scale
/// becomes a copy.
///
///   round((f32(sum) * s[c] + b[c]) / t)   becomes   round(f32(sum) * factor[c] + offset[c])
std::optional<Exprs> fold_scales(const Definition& definition) {
  const Expr element = definition.elements[0];
  if (definition.elements.size() != 1 || !is_integer(element.dtype()) || holds(element, ir::kLoops | ir::kChecks))
    return {};
  const Exprs roundings = ir::collect(element, Op::Round);
  if (roundings.size() != 1 || roundings[0].dtype() != f32 || !std::ranges::all_of(definition.axes, is_box)) return {};
  const Expr x = roundings[0][0];
  // Only what is computed at every point may be taken out of a condition.
  const Exprs choices = ir::collect(element, Op::Select);
  if (!std::ranges::all_of(choices, [&](Expr choice) { return choice[0] == ne(x, x); })) return {};

  if (const Expr copy = copy_of(element, definition)) return Exprs{ir::simplify(copy)};
  Scaler scaler(definition);
  const Expr scaled = ir::simplify(scaler.scaled(x, ir::real(f64, 1)));
  const Exprs elements = with_replaced(definition, x, scaled);
  const bool gains = scaled != x && scaler.holds_for(elements) && follows_integer_sum(x, definition);
  return gains ? std::optional(elements) : std::nullopt;
}

}  // namespace tdsl::rewrite
