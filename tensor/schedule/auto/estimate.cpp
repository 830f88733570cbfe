#include "tensor/schedule/auto/estimate.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/rewrite/guard_reads.h"
#include "tensor/schedule/auto/default_sizes.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Op;

/// For what data decides.
constexpr double kUnknown = 64;
constexpr double kLargest = 1ULL << 40;

bool is_finite(Bounds bounds) { return std::isfinite(bounds.width()); }

/// In the ranges of its variables too.
bool has_extent(Expr root) {
  bool found = false;
  ir::visit(root, [&](Expr e) {
    found = found || e.is(Op::Extent) || (e.is(Op::Variable) && std::ranges::any_of(e.operands(), has_extent));
    return !found;
  });
  return found;
}

template <class Function>
Bounds at_corners(Bounds a, Bounds b, const Function& f) {
  if (!is_finite(a) || !is_finite(b)) return {};
  const auto [lo, hi] = std::minmax({f(a.lo, b.lo), f(a.lo, b.hi), f(a.hi, b.lo), f(a.hi, b.hi)});
  return {lo, hi};
}

}  // namespace

Estimator::Estimator(const DefNode& def, const Options& options) : dimensions_(default_sizes(def)) {
  for (const auto& [name, sizes] : options.typical) {
    const auto found = std::ranges::find(def.dimensions, name, [](Expr dimension) { return dimension.symbol()->name; });
    if (found == def.dimensions.end() || sizes.empty()) continue;
    dimensions_[*found] = static_cast<double>(sizes[0]);
    given_.push_back(*found);
  }
}

Expr Estimator::plain(Expr e) const {
  if (!has_extent(e)) return e;
  const auto stand_in = [&](Expr node) {
    if (!node.is(Op::Extent) || !ir::free_variables(node).empty()) return node;
    const auto [entry, is_new] = stand_ins_.try_emplace(rewrite::without_checks(node));
    if (is_new) dimensions_.emplace(entry->second = ir::dimension("extent"), value(node));
    return entry->second;
  };
  const Expr replaced = ir::transform(e, stand_in, plain_);
  return replaced == e ? e : ir::simplify(replaced);
}

Bounds Estimator::bounds(Expr index, BoundsMap& known) const {
  if (const auto found = known.find(index); found != known.end()) return found->second;
  const Bounds result = work_out(index, known);
  return known[index] = result;
}

Bounds Estimator::work_out(Expr e, BoundsMap& known) const {
  if (e.dtype() == boolean) return {};
  const auto of = [&](size_t operand) { return bounds(e[operand], known); };
  switch (e.op()) {
    case Op::Constant: {
      const double number = is_float(e.dtype()) ? e.float_value() : static_cast<double>(e.int_value());
      return std::isfinite(number) ? Bounds{number, number} : Bounds();
    }
    case Op::Cast:
      if (is_float(e.dtype())) return of(0);
      [[fallthrough]];
    case Op::Floor: return {std::floor(of(0).lo), std::floor(of(0).hi)};
    case Op::Ceil: return {std::ceil(of(0).lo), std::ceil(of(0).hi)};
    case Op::Round: return {std::round(of(0).lo), std::round(of(0).hi)};
    // Broadcasting chooses between open extents.
    case Op::Select: return holds(e, ir::kIndices) ? Bounds() : of(2).hi < of(1).hi ? of(1) : of(2);
    case Op::Variable:
      if (const auto found = dimensions_.find(e); found != dimensions_.end()) return {found->second, found->second};
      return e.operands().empty() ? Bounds() : Bounds{of(0).lo, of(0).hi + value(e.extent()) - 1};
    case Op::Extent: return {std::min(of(0).hi, kUnknown), std::min(of(0).hi, kUnknown)};
    case Op::Neg: return {-of(0).hi, -of(0).lo};
    case Op::Add: return {of(0).lo + of(1).lo, of(0).hi + of(1).hi};
    case Op::Sub: return {of(0).lo - of(1).hi, of(0).hi - of(1).lo};
    case Op::Mul: return at_corners(of(0), of(1), std::multiplies());
    case Op::Min: return {std::min(of(0).lo, of(1).lo), std::min(of(0).hi, of(1).hi)};
    case Op::Max: return {std::max(of(0).lo, of(1).lo), std::max(of(0).hi, of(1).hi)};
    case Op::Div: {
      const auto divide = [&](double a, double b) { return is_float(e.dtype()) ? a / b : std::floor(a / b); };
      return of(1).lo > 0 ? at_corners(of(0), of(1), divide) : Bounds();
    }
    case Op::Mod: return of(1).lo > 0 ? Bounds{0, of(1).hi - 1} : Bounds();
    default: return {};
  }
}

double Estimator::value(Expr e) const {
  const double most = bounds(e).hi;
  return std::isfinite(most) ? std::clamp(most, -kLargest, kLargest) : kUnknown;
}

bool Estimator::is_batch(Expr extent) const {
  const auto found = dimensions_.find(extent);
  return found != dimensions_.end() && found->second == kBatch && !is_sure(extent);
}

bool Estimator::is_sure(Expr extent) const {
  const auto is_given = [&](Expr variable) { return std::ranges::count(given_, variable) > 0; };
  return !holds(extent, ir::kReads) && std::ranges::all_of(ir::collect(extent, Op::Variable), is_given);
}

double Estimator::points(const ir::Exprs& extents) const {
  double points = 1;
  for (const Expr extent : extents) points = std::min(points * std::max(value(extent), 0.0), kLargest * kLargest);
  return points;
}

}  // namespace tdsl::schedule
