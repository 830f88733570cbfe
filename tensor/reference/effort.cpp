#include "tensor/reference/effort.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::reference {
namespace {

using ir::Expr;
using ir::Op;

// The unit is one operation on one element.
constexpr double kAllowance = 1 << 26;
constexpr double kAllowanceForStoredElement = 64;
constexpr double kToStartNode = 128;
constexpr double kToStartOperation = 1024;
constexpr double kToStoreElement = 4;

double most(Expr extent) { return static_cast<double>(std::max<int64_t>(ir::range_of(extent).hi, 1)); }

double points_of(const ir::Exprs& extents) {
  double points = 1;
  for (const Expr extent : extents) points *= most(extent);
  return points;
}

/// Of expressions over a box of points.
struct Effort {
  double each_point = 0;
  double once = 0;
};

class Estimator {
 public:
  /// One run of the operation, without the bodies of its loop or arms.
  double of_operation(const ir::Operation* operation) {
    Effort effort{.once = kToStartOperation};
    for (const Expr root : ir::expressions_of(operation)) add(root, effort);
    for (const ir::Tensor result : operation->results) effort.once += kToStoreElement * points_of(result->shape);
    double points = 1;
    if (const auto* compute = ir::as<ir::Compute>(operation)) points = points_of(ir::extents_of(compute->axes));
    if (const auto* scatter = ir::as<ir::Scatter>(operation)) points = points_of(ir::extents_of(scatter->axes));
    if (const auto* loop = ir::as<ir::Loop>(operation)) {
      return effort.once + most(loop->step.extent()) * (kToStartOperation + kToStartNode * effort.each_point);
    }
    return effort.once + points * effort.each_point;
  }

 private:
  void add(Expr root, Effort& total) {
    ir::visit(root, [&](Expr e) {
      const bool is_loop = e.is(Op::Reduce) || e.is(Op::Fold);
      const Effort own = is_loop ? of_loop(e) : Effort{1, kToStartNode};
      total.each_point += own.each_point;
      total.once += own.once;
      return !is_loop;
    });
  }

  /// A reduction takes many steps at once, and a fold one at a time.
  Effort of_loop(Expr e) {
    if (const auto known = loops_.find(e); known != loops_.end()) return known->second;
    Effort effort;
    double steps = 1;
    for (size_t i = 0; i < e.operands().size(); ++i) {
      add(e[i], effort);
      if (!binds(e, i) || e[i].operands().empty()) continue;
      steps *= most(e[i].extent());
      for (const Expr bound : e[i].operands()) add(bound, effort);
    }
    return loops_[e] = {effort.each_point * steps, effort.once * (e.is(Op::Fold) ? steps : 1)};
  }

  std::unordered_map<Expr, Effort> loops_;
};

}  // namespace

bool is_quick_to_evaluate(ir::Tensor tensor) {
  if (tensor->folded) return true;
  if (!tensor->producer->is_constant) return false;
  double allowance = kAllowance;
  const auto is_stored = [&](const ir::Operation* operation) {
    if (!std::ranges::all_of(operation->results, [](ir::Tensor each) { return each->folded.has_value(); }))
      return false;
    for (const ir::Tensor each : operation->results) allowance += kAllowanceForStoredElement * points_of(each->shape);
    return true;
  };
  const std::vector<const ir::Operation*> operations = ir::operations_of({tensor}, is_stored);

  Estimator estimator;
  std::unordered_map<const ir::Operation*, double> runs;
  double total = 0;
  for (const ir::Operation* operation : std::views::reverse(operations)) {
    const double count = operation->free_variables.empty() ? 1 : runs[operation];
    total += count * estimator.of_operation(operation);
    const auto* loop = ir::as<ir::Loop>(operation);
    for (const ir::Tensor operand : operation->operands) {
      double& inner = runs[operand->producer];
      inner = std::max(inner, loop != nullptr ? count * most(loop->step.extent()) : count);
    }
  }
  return total <= allowance;
}

}  // namespace tdsl::reference
