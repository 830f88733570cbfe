#include "tensor/rewrite/folding.h"

#include <algorithm>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Op;

constexpr double kSmallElements = 1 << 14;
/// For results of costly functions, such as tables of sines.
constexpr double kTableElements = 1 << 22;
constexpr double kMaxGrowth = 4;
constexpr double kMaxSteps = 1 << 12;
constexpr double kMaxTerms = 1 << 28;

double most(Expr extent) { return static_cast<double>(ir::range_of(extent).hi); }

double points_of(const ir::Exprs& extents) {
  double points = 1;
  for (const Expr extent : extents) points *= most(extent);
  return points;
}

}  // namespace

bool is_worth_folding(const ir::Operation* operation) {
  if (ir::as<ir::Constant>(operation) != nullptr) return true;
  if (!operation->is_constant || !ir::known_shape(operation->results[0]->shape)) return false;
  if (const auto* loop = ir::as<ir::Loop>(operation); loop != nullptr && most(loop->step.extent()) > kMaxSteps)
    return false;

  bool is_costly = false;
  double terms = 1;
  for (const Expr root : expressions_of(operation)) {
    double own = 1;
    ir::visit(root, [&](Expr e) {
      is_costly |= is_transcendental(e.op());
      for (size_t i = 0; i < e.operands().size(); ++i) {
        if (binds(e, i) && !e[i].operands().empty()) own *= most(e[i].extent());
      }
      return true;
    });
    terms = std::max(terms, own);
  }
  double source = 0;
  for (const ir::Tensor operand : operation->operands) source += points_of(operand->shape);
  const double elements = points_of(operation->results[0]->shape);
  const auto* scatter = ir::as<ir::Scatter>(operation);
  const double points = scatter != nullptr ? points_of(ir::extents_of(scatter->axes)) : elements;
  return elements <= std::max(is_costly ? kTableElements : kSmallElements, kMaxGrowth * source) &&
         (points * terms <= kMaxTerms || (terms == 1 && scatter == nullptr));
}

bool is_uniform(const ir::Operation* operation) {
  const auto* compute = ir::as<ir::Compute>(operation);
  return compute != nullptr && std::ranges::all_of(compute->elements, [](Expr e) { return e.is(Op::Constant); });
}

}  // namespace tdsl::rewrite
