#include "tensor/schedule/auto/estimate.h"

#include <algorithm>
#include <cmath>

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Op;

constexpr double kBatch = 2;
/// For what data decides.
constexpr double kUnknown = 64;
constexpr double kLargest = 1ULL << 40;
/// Each dimension gets a value of its own, so that strides are equal only where they always are.
constexpr double kFirstDimension = 1000;
/// Of a network's input.
constexpr double kImageSide = 250;

bool is_finite(Bounds bounds) { return std::isfinite(bounds.width()); }

template <class Function>
Bounds at_corners(Bounds a, Bounds b, const Function& f) {
  if (!is_finite(a) || !is_finite(b)) return {};
  const auto [lo, hi] = std::minmax({f(a.lo, b.lo), f(a.lo, b.hi), f(a.hi, b.lo), f(a.hi, b.hi)});
  return {lo, hi};
}

}  // namespace

Estimator::Estimator(const DefNode& def) {
  for (const Expr dimension : def.dimensions) {
    dimensions_.emplace(dimension, kFirstDimension + 3 * static_cast<double>(dimensions_.size()));
  }
  const auto is_open = [&](Expr extent) { return dimensions_.contains(extent); };
  for (const ir::Tensor input : def.inputs) {
    const bool has_batch =
        input->rank() > 2 || (input->rank() == 2 && size_of(input->dtype) > 2 && !is_float(input->dtype));
    if (has_batch && dimensions_.contains(input->shape[0])) dimensions_[input->shape[0]] = kBatch;
    const bool is_image = input->rank() > 3 && std::count_if(input->shape.begin() + 1, input->shape.end(), is_open) > 1;
    for (const Expr extent : is_image ? input->shape : ir::Exprs()) {
      if (is_open(extent) && dimensions_[extent] >= kFirstDimension)
        dimensions_[extent] += kImageSide - kFirstDimension;
    }
  }
}

Bounds Estimator::bounds(Expr index, BoundsMap& known) const {
  if (const auto found = known.find(index); found != known.end()) return found->second;
  const Bounds result = work_out(index, known);
  return known[index] = result;
}

Bounds Estimator::work_out(Expr e, BoundsMap& known) const {
  if (!is_integer(e.dtype())) return {};
  const auto of = [&](size_t operand) { return bounds(e[operand], known); };
  switch (e.op()) {
    case Op::Constant: return {static_cast<double>(e.int_value()), static_cast<double>(e.int_value())};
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
    case Op::Div:
      return of(1).lo > 0 ? at_corners(of(0), of(1), [](double a, double b) { return std::floor(a / b); }) : Bounds();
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
  return found != dimensions_.end() && found->second == kBatch;
}

double Estimator::points(const ir::Exprs& extents) const {
  double points = 1;
  for (const Expr extent : extents) points = std::min(points * std::max(value(extent), 0.0), kLargest * kLargest);
  return points;
}

}  // namespace tdsl::schedule
