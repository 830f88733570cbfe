// The algorithm `bounded`: two quantisations in a row saturate once.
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

constexpr int kMaxDepth = 8;
/// Adding so much rounds a small float, and leaves it in the low bits. The bits of any other lie on the right side.
constexpr double kShift = 0x1.8p23;

/// `cast(byte, (x != x ? 0 : round(x)) + zero)`.
struct Quantization {
  Expr x;
  Expr zero;

  static std::optional<Quantization> of(Expr e) {
    if (!e.is(Op::Cast) || !is_integer(e.dtype()) || size_of(e.dtype()) != 1 || e[0].dtype() != f32 ||
        !e[0].is(Op::Add) || !e[0][1].is(Op::Constant) || !e[0][0].is(Op::Select) || !e[0][0][2].is(Op::Round))
      return {};
    const Expr x = e[0][0][2][0];
    const Expr zero = ir::simplify(ir::cast(e.dtype(), e[0][1]));
    const bool is_usual = e[0][0] == select(ne(x, x), ir::real(f32, 0), unary(Op::Round, x)) &&
                          ir::simplify(ir::cast(f32, zero)) == e[0][1];
    return is_usual ? std::optional(Quantization{x, ir::simplify(ir::cast(i32, zero))}) : std::nullopt;
  }
};

bool is_affine(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul; }
bool is_clamp(Op op) { return op == Op::Min || op == Op::Max; }

/// Of a float that is made from integers and constants, at least 1. It is infinite if the float may not be a number.
float greatest_magnitude(Expr e, int depth = 0) {
  if (e.is(Op::Cast) && is_integer(e[0].dtype())) return std::ldexp(1.0F, 8 * size_of(e[0].dtype()));
  if (depth < kMaxDepth && (is_affine(e.op()) || is_clamp(e.op()))) {
    const float first = greatest_magnitude(e[0], depth + 1);
    const float second = greatest_magnitude(e[1], depth + 1);
    return e.is(Op::Mul) ? first * second : first + second;
  }
  double most = 1;
  const auto is_number = [&](double value) { return std::isfinite(most = std::max(std::abs(value), most)); };
  return (e.is(Op::Constant) || is_constant_read(e)) && all_elements(e, is_number) ? static_cast<float>(most)
                                                                                   : HUGE_VALF;
}

/// What lies under the operations that `is_passed` accepts, each of which has a constant for its other operand.
Expr under(Expr e, bool (*is_passed)(Op)) {
  while (is_passed(e.op()) && (is_constant(e[0]) || is_constant(e[1]))) e = e[is_constant(e[1]) ? 0 : 1];
  return e;
}

}  // namespace

/// Where a layer's bytes are only scaled by channel and quantised again, as by a batch norm, the result rises or falls
/// with them. So it is enough to keep it between what the least and the greatest byte give.
///
///   q = u8(round(x)); u8(round(q * a[c] + b[c]))   becomes   clamp(round(round(x) * a[c] + b[c]), lo[c], hi[c])
std::optional<Exprs> saturate_once(const Definition& definition) {
  const Expr element = definition.elements[0];
  const std::optional<Quantization> second = Quantization::of(element);
  if (definition.elements.size() != 1 || !second) return {};
  const Expr scaled = under(second->x, is_clamp);
  const Expr steps = under(scaled, is_affine);
  const Exprs reads = ir::collect(steps, Op::Read);
  if (reads.size() != 1) return {};
  const Expr byte = reads[0];
  if (byte.tensor()->shape != ir::extents_of(definition.axes) || indices_of(byte) != ir::simplify(definition.axes) ||
      !definition.has_one_reader(byte.tensor()))
    return {};
  const Expr made = definition_at(byte, definition);
  const std::optional<Quantization> first = made ? Quantization::of(made) : std::nullopt;
  if (!first || steps != ir::simplify(ir::cast(f32, ir::cast(i32, byte) - first->zero))) return {};
  if (std::isinf(greatest_magnitude(first->x)) || std::isinf(greatest_magnitude(second->x))) return {};

  const ir::Range range = ir::range_of(byte);
  const auto shifted = [](Expr x) { return ir::bitcast(i32, x + ir::real(f32, kShift)); };
  const auto end = [&](int64_t value) {
    const Expr result = ir::replace_values(element, {{byte, ir::integer(byte.type(), value)}});
    return ir::simplify(shifted(ir::cast(f32, ir::cast(i32, result) - second->zero)));
  };
  const Exprs ends = {end(range.lo), end(range.hi)};
  const Exprs axes = axes_used(ends[0] + ends[1], definition.axes);
  // What is the same in every channel is better looked up.
  if (axes.empty()) return {};
  const Expr least = ir::read(ir::make_compute("least", axes, min(ends[0], ends[1])), axes);
  const Expr most = ir::read(ir::make_compute("most", axes, max(ends[0], ends[1])), axes);
  const Expr bits = min(max(shifted(ir::replace_values(scaled, {{steps, unary(Op::Round, first->x)}})), least), most);
  return Exprs{ir::simplify(ir::cast(element.dtype(), bits + second->zero))};
}

}  // namespace tdsl::rewrite
