#include "tensor/arith/interval.h"

#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

Expr apply_if_bounded(Op op, Expr a, Expr b) { return a && b ? simplify(binary(op, a, b)) : Expr(); }

/// Where one bound alone is enough, as the upper bound of a minimum.
Expr apply_to_bounded(Op op, Expr a, Expr b) { return a && b ? simplify(binary(op, a, b)) : a ? a : b; }

Interval constant_interval(Expr e) {
  const Range range = range_of(e);
  return {range.lo == INT64_MIN ? Expr() : Expr(range.lo), range.hi == INT64_MAX ? Expr() : Expr(range.hi)};
}

class Bounder {
 public:
  explicit Bounder(const Intervals& varying) : varying_(varying) {}

  Interval of(Expr e) {
    if (is_still(e)) return {e, e};
    if (const auto known = memo_.find(e); known != memo_.end()) return known->second;
    const Interval found = range_of(e).exact || e.is(Op::Min) || e.is(Op::Max) ? derive(e) : Interval();
    const Interval fallback = constant_interval(e);
    return memo_[e] = {found.lo ? found.lo : fallback.lo, found.hi ? found.hi : fallback.hi};
  }

 private:
  bool is_still(Expr e) {
    const auto varies = [&](Expr variable) { return varying_.contains(variable); };
    if (e.is(Op::Extent)) return std::ranges::none_of(free_variables(e), varies);
    if (e.is(Op::Read) || e.is(Op::Load) || e.is(Op::Reduce) || e.is(Op::Fold) || varies(e)) return false;
    if (e.is(Op::Variable)) return true;
    if (const auto known = still_.find(e); known != still_.end()) return known->second;
    const bool still = std::ranges::all_of(e.operands(), [&](Expr operand) { return is_still(operand); });
    return still_[e] = still;
  }

  Interval derive(Expr e) {
    switch (e.op()) {
      case Op::Variable: return of_variable(e);
      case Op::Add: return combined(Op::Add, of(e[0]), of(e[1]));
      case Op::Sub: return combined(Op::Sub, of(e[0]), reversed(of(e[1])));
      case Op::Mul: return of_product(e);
      case Op::Div: {
        if (!is_still(e[1]) || range_of(e[1]).lo < 0) return {};
        return combined(Op::Div, of(e[0]), {e[1], e[1]});
      }
      case Op::Mod:
        return is_still(e[1]) && range_of(e[1]).lo >= 0 ? Interval{0, simplify(max(e[1], 1) - 1)} : Interval();
      case Op::Min: {
        const Interval a = of(e[0]);
        const Interval b = of(e[1]);
        return {apply_if_bounded(Op::Min, a.lo, b.lo), apply_to_bounded(Op::Min, a.hi, b.hi)};
      }
      case Op::Max: {
        const Interval a = of(e[0]);
        const Interval b = of(e[1]);
        return {apply_to_bounded(Op::Max, a.lo, b.lo), apply_if_bounded(Op::Max, a.hi, b.hi)};
      }
      case Op::Select: return hull(of(e[1]), of(e[2]));
      default: return {};
    }
  }

  Interval of_variable(Expr e) {
    const auto given = varying_.find(e);
    if (given == varying_.end()) return {e, e};
    if (given->second.lo || given->second.hi || e.operands().empty()) return given->second;
    return {of(e.first()).lo, of(simplify(e.first() + e.extent() - 1)).hi};
  }

  Interval of_product(Expr e) {
    const Interval a = of(e[0]);
    const Interval b = of(e[1]);
    for (const auto& [moving, factor] : {std::pair(a, e[1]), std::pair(b, e[0])}) {
      if (!is_still(factor)) continue;
      if (range_of(factor).lo >= 0) return combined(Op::Mul, moving, {factor, factor});
      if (range_of(factor).hi <= 0) return combined(Op::Mul, reversed(moving), {factor, factor});
    }
    const auto not_negative = [](const Interval& i) { return i.lo && range_of(i.lo).lo >= 0; };
    return not_negative(a) && not_negative(b) ? combined(Op::Mul, a, b) : Interval();
  }

  static Interval reversed(const Interval& i) { return {i.hi, i.lo}; }
  static Interval combined(Op op, const Interval& a, const Interval& b) {
    return {apply_if_bounded(op, a.lo, b.lo), apply_if_bounded(op, a.hi, b.hi)};
  }

  const Intervals& varying_;
  Intervals memo_;
  std::unordered_map<Expr, bool> still_;
};

}  // namespace

Interval interval_of(Expr e, const Intervals& varying) { return Bounder(varying).of(simplify(e)); }

Interval hull(const Interval& a, const Interval& b) {
  return {apply_if_bounded(Op::Min, a.lo, b.lo), apply_if_bounded(Op::Max, a.hi, b.hi)};
}

}  // namespace tdsl::ir
