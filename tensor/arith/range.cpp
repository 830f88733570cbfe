#include "tensor/arith/range.h"

#include <algorithm>
#include <bit>

#include "tensor/arith/meaning.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/arena.h"

namespace tdsl::ir {
namespace {

constexpr int64_t kModest = int64_t{1} << 31;
constexpr Range kAnything{};

bool is_infinite(int64_t bound) { return bound == INT64_MIN || bound == INT64_MAX; }
bool is_finite(const Range& r) { return !is_infinite(r.lo) && !is_infinite(r.hi); }

Range range_of_type(DType type) {
  if (type == boolean) return {0, 1, true};
  if (is_float(type) || size_of(type) == 8) return kAnything;
  const int64_t count = int64_t{1} << (8 * size_of(type));
  return is_signed(type) ? Range{-count / 2, count / 2 - 1, true} : Range{0, count - 1, true};
}

Range negated(const Range& r) {
  const auto flip = [](int64_t bound) { return is_infinite(bound) ? ~bound : -bound; };
  return r.exact ? Range{flip(r.hi), flip(r.lo), true} : kAnything;
}

Range sum(const Range& a, const Range& b) {
  bool exact = a.exact && b.exact;
  const auto add = [&](int64_t x, int64_t y) {
    if (is_infinite(x) || is_infinite(y)) return is_infinite(x) ? x : y;
    int64_t result = 0;
    exact &= !__builtin_add_overflow(x, y, &result) && !is_infinite(result);
    return result;
  };
  const Range result{add(a.lo, b.lo), add(a.hi, b.hi), true};
  return exact ? result : kAnything;
}

Range times(const Range& a, const Range& b) {
  bool exact = a.exact && b.exact;
  const auto multiply = [&](int64_t x, int64_t y) -> int64_t {
    if (x == 0 || y == 0) return 0;
    if (is_infinite(x) || is_infinite(y)) {
      for (const int64_t factor : {x, y}) exact &= is_infinite(factor) || (factor > -kModest && factor < kModest);
      return (x < 0) == (y < 0) ? INT64_MAX : INT64_MIN;
    }
    int64_t result = 0;
    exact &= !__builtin_mul_overflow(x, y, &result) && !is_infinite(result);
    return result;
  };
  const auto [lo, hi] =
      std::minmax({multiply(a.lo, b.lo), multiply(a.lo, b.hi), multiply(a.hi, b.lo), multiply(a.hi, b.hi)});
  return exact ? Range{lo, hi, true} : kAnything;
}

Range quotient(const Range& a, const Range& b) {
  if (b.lo < 0) return kAnything;
  if (b.lo != b.hi || b.lo == 0) return {std::min<int64_t>(a.lo, 0), std::max<int64_t>(a.hi, 0), a.exact};
  const auto divide = [&](int64_t bound) { return is_infinite(bound) ? bound : meaning::div(bound, b.lo); };
  return {divide(a.lo), divide(a.hi), a.exact};
}

Range remainder(const Range& a, const Range& b) {
  if (b.lo < 0) return kAnything;
  const int64_t below_divisor = is_infinite(b.hi) ? b.hi : std::max<int64_t>(b.hi - 1, 0);
  return {0, a.lo >= 0 ? std::min(a.hi, below_divisor) : below_divisor, b.exact};
}

Range either_of(const Range& a, const Range& b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi), a.exact && b.exact};
}

Range lesser(const Range& a, const Range& b) {
  const auto held_below = [](const Range& r) { return r.exact || r.lo != INT64_MIN; };
  return {std::min(a.lo, b.lo), std::min(a.hi, b.hi), (a.exact || b.exact) && held_below(a) && held_below(b)};
}

Range greater(const Range& a, const Range& b) {
  const auto held_above = [](const Range& r) { return r.exact || r.hi != INT64_MAX; };
  return {std::max(a.lo, b.lo), std::max(a.hi, b.hi), (a.exact || b.exact) && held_above(a) && held_above(b)};
}

Range joined_bits(const Range& a, const Range& b) {
  if (a.lo < 0 || b.lo < 0 || std::max(a.hi, b.hi) >= kModest) return kAnything;
  return {0, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(a.hi, b.hi)) + 1)) - 1, true};
}

/// A count past the type's bits gives 0, which these two include.
Range shifted_up(const Range& a, const Range& count) {
  constexpr int64_t kMostCount = 24;
  if (a.lo < 0 || a.hi >= kModest || count.hi > kMostCount) return kAnything;
  return {0, a.hi << std::max<int64_t>(count.hi, 0), true};
}

Range shifted_down(const Range& a, const Range& count) {
  if (a.lo < 0) return kAnything;
  return {0, is_infinite(a.hi) ? a.hi : a.hi >> std::clamp<int64_t>(count.lo, 0, 63), a.exact};
}

Range range_of_variable(Expr e) {
  if (e.symbol()->role == Symbol::Role::Dimension) return {0, INT64_MAX, true};
  if (e.symbol()->role == Symbol::Role::Other) return kAnything;
  const Range first = range_of(e.first());
  const Range extent = range_of(e.extent());
  if (constant_value(e.first()) == 0) {
    return {0, is_infinite(extent.hi) ? INT64_MAX : std::max<int64_t>(extent.hi, 1) - 1, true};
  }
  const Range last = range_of(simplify(e.first() + e.extent() - 1));
  return first.exact && last.exact ? Range{first.lo, std::max(first.lo, last.hi), true} : kAnything;
}

/// What has no bound is taken to be the size of something, far from wrapping. With a huge operand it is not.
bool may_be_huge(Expr operand) {
  const auto is_huge = [](int64_t bound) { return !is_infinite(bound) && std::abs(bound) >= kModest * kModest; };
  return operand.dtype() == i64 && (is_huge(range_of(operand).lo) || is_huge(range_of(operand).hi));
}

/// Whether a float is a size, rounded or scaled as a resize does. `scale` is by how much it then grows.
bool is_scaled_size(Expr e, double scale = 1) {
  constexpr double kMostScale = 1 << 14;
  if (is_half(e.dtype()) || scale > kMostScale) return false;
  if (e.is(Op::Floor) || e.is(Op::Ceil) || e.is(Op::Round) || e.is(Op::Trunc)) return is_scaled_size(e[0], scale);
  if (e.is(Op::Cast)) {
    if (is_float(e[0].dtype())) return is_scaled_size(e[0], scale);
    const Range size = range_of(e[0]);
    return size.exact && size.lo >= 0 && size.hi == INT64_MAX;
  }
  if ((!e.is(Op::Mul) && !e.is(Op::Div)) || !e[1].is(Op::Constant)) return false;
  const double factor = e.is(Op::Mul) ? e[1].float_value() : 1 / e[1].float_value();
  return factor > 0 && is_scaled_size(e[0], scale * std::max(factor, 1.0));
}

Range range_of_cast(Expr e) {
  if (e.dtype() == boolean) return kAnything;
  if (!is_float(e[0].dtype())) return range_of(e[0]);
  return e.dtype() == i64 && is_scaled_size(e[0]) ? Range{0, INT64_MAX, true} : kAnything;
}

/// The range that the arithmetic would have on whole numbers.
Range unwrapped_range(Expr e) {
  const auto of = [&](size_t operand) { return range_of(e[operand]); };
  switch (e.op()) {
    case Op::Constant: return {e.int_value(), e.int_value(), true};
    case Op::Variable: return range_of_variable(e);
    case Op::Cast: return range_of_cast(e);
    case Op::Neg: return negated(of(0));
    case Op::Abs: return of(0).exact ? Range{0, std::max(of(0).hi, negated(of(0)).hi), true} : kAnything;
    case Op::Add: return sum(of(0), of(1));
    case Op::Sub: return sum(of(0), negated(of(1)));
    case Op::Mul: return times(of(0), of(1));
    case Op::Div: return quotient(of(0), of(1));
    case Op::Mod: return remainder(of(0), of(1));
    case Op::Min: return lesser(of(0), of(1));
    case Op::Max: return greater(of(0), of(1));
    case Op::Select: return either_of(of(1), of(2));
    case Op::BitAnd:
      return of(1).lo >= 0 ? Range{0, of(1).hi, of(1).exact} : of(0).lo >= 0 ? Range{0, of(0).hi} : kAnything;
    case Op::BitOr: return joined_bits(of(0), of(1));
    case Op::Shl: return shifted_up(of(0), of(1));
    case Op::Shr: return shifted_down(of(0), of(1));
    case Op::Extent: return {0, of(0).hi < kMaxExtent ? std::max<int64_t>(of(0).hi, 0) : INT64_MAX, true};
    case Op::Broadcast: return of(0);
    case Op::Ramp: return sum(of(0), times(of(1), {0, e.lanes() - 1, true}));
    default: return kAnything;
  }
}

}  // namespace

Range range_of(Expr e) {
  if (e->range != nullptr) return *e->range;
  const Range limits = range_of_type(e.dtype());
  Range range = is_float(e.dtype()) || e.type().handle ? kAnything : unwrapped_range(e);
  // The limits stand for "unbounded" on their own sides only.
  range.lo = std::min(range.lo, INT64_MAX - 1);
  range.hi = std::max(range.hi, INT64_MIN + 1);
  if (!is_finite(range) && std::ranges::any_of(e.operands(), may_be_huge)) range = kAnything;
  if (range.lo < limits.lo || range.hi > limits.hi) range = limits;
  // Above INT64_MAX a u64 has no place in a Range.
  if (e.dtype() == u64 && (range.lo < 0 || !is_finite(range))) range = kAnything;
  if (e.is(Op::Constant) && !is_finite(range)) range.exact = false;
  range.exact |= is_finite(range);
  e->range = ir::make<Range>(range);
  return range;
}

}  // namespace tdsl::ir
