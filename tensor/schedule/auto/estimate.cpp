#include "tensor/schedule/auto/estimate.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "tensor/arith/simplify.h"
#include "tensor/rewrite/guard_reads.h"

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
/// What strides leave of a long dimension, as they leave frames of a sound's samples.
constexpr double kLeastFrames = 125;

using Shapes = std::vector<ir::Exprs>;

Shapes shapes_in(const DefNode& def) {
  Shapes shapes;
  for (const ir::Operation* operation : ir::operations_of(def.results)) shapes.push_back(operation->results[0]->shape);
  return shapes;
}

bool has_batch(ir::Tensor input, const Shapes& shapes) {
  if (input->rank() != 2) return input->rank() > 2;
  const bool holds_tokens = size_of(input->dtype) > 2 && !is_float(input->dtype);
  // Rows of samples, which a network turns into channels over time.
  const auto has_channels = [&](const ir::Exprs& shape) {
    return shape.size() == 3 && shape[0] == input->shape[0] && ir::constant_value(shape[1]) > 1 &&
           ir::collect(shape[2], Op::Variable) == ir::Exprs{input->shape[1]};
  };
  return holds_tokens || std::ranges::any_of(shapes, has_channels);
}

/// For each dimension, the most by which an extent that grows with it alone is shorter than it.
std::unordered_map<Expr, double> shrinkings_in(const Shapes& shapes) {
  constexpr int64_t kLong = 1 << 24;
  std::unordered_map<Expr, double> most;
  std::unordered_set<Expr> seen;
  for (const ir::Exprs& shape : shapes) {
    for (const Expr extent : shape) {
      if (holds(extent, ir::kReads) || !seen.insert(extent).second) continue;
      const ir::Exprs variables = ir::collect(extent, Op::Variable);
      if (variables.size() != 1) continue;
      const auto at = [&](int64_t n) {
        return ir::constant_value(ir::simplify(ir::substitute(extent, variables, {n})));
      };
      const int64_t once = at(kLong).value_or(0);
      const int64_t twice = at(2 * kLong).value_or(0);
      if (once > 0 && twice > once)
        most[variables[0]] = std::max(most[variables[0]], std::round(kLong / static_cast<double>(twice - once)));
    }
  }
  return most;
}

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
  const Shapes shapes = def.dimensions.empty() ? Shapes() : shapes_in(def);
  const auto is_open = [&](Expr extent) { return dimensions_.contains(extent); };
  for (const ir::Tensor input : def.inputs) {
    if (has_batch(input, shapes) && is_open(input->shape[0])) dimensions_[input->shape[0]] = kBatch;
    const bool is_image = input->rank() > 3 && std::count_if(input->shape.begin() + 1, input->shape.end(), is_open) > 1;
    for (const Expr extent : is_image ? input->shape : ir::Exprs()) {
      if (is_open(extent) && dimensions_[extent] >= kFirstDimension)
        dimensions_[extent] += kImageSide - kFirstDimension;
    }
  }
  std::unordered_map<Expr, double> shrinkings = shrinkings_in(shapes);
  for (auto& [dimension, typical] : dimensions_) {
    if (typical >= kFirstDimension) typical += std::max(kLeastFrames * shrinkings[dimension] - kFirstDimension, 0.0);
  }
}

Expr Estimator::plain(Expr e) const {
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
    case Op::Floor:
    case Op::Ceil:
    case Op::Round: return {std::floor(of(0).lo), std::floor(of(0).hi)};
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
