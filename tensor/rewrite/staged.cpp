#include "tensor/rewrite/staged.h"

#include <algorithm>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/guard_reads.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Work is taken out if it would be repeated this often.
constexpr double kManyRepeats = 4;

double points_of(const Exprs& axes) {
  double points = 1;
  for (const Expr axis : axes) points *= static_cast<double>(ir::range_of(axis.extent()).hi);
  return points;
}

bool is_costly(Expr root) {
  bool found = false;
  ir::visit(root, [&](Expr e) {
    found |= e.is(Op::Reduce) || (is_float(e.dtype()) && (is_transcendental(e.op()) || e.is(Op::Sqrt)));
    return !found && !e.is(Op::Extent);
  });
  return found;
}

class Stager {
 public:
  explicit Stager(const Definition& definition) : definition_(definition) {
    for (const ir::Requirement& requirement : definition.requirements) facts_ = facts_.with(requirement.condition);
  }

  /// The elements of one tensor over `axes`.
  Exprs tensor(const Exprs& elements, const Exprs& axes) {
    Nest nest;
    Exprs result;
    for (const Expr element : elements) result.push_back(visit(element, axes, false, nest));
    return result;
  }

 private:
  struct Nest {
    /// The ranges of its first reduction, which gets loops.
    std::optional<Exprs> ranges;
    ir::ExprMap memo;
  };

  Expr visit(Expr e, const Exprs& around, bool is_term, Nest& nest) {
    if (e.is(Op::Variable) || e.is(Op::Fold) || e.is(Op::Extent) || !is_costly(e)) return e;
    if (const auto known = nest.memo.find(e); known != nest.memo.end()) return known->second;
    Expr result = should_leave(e, around, is_term, nest) ? taken_out(e, axes_used(e, around)) : Expr();
    if (!result) {
      Exprs operands(e.operands().begin(), e.operands().end());
      if (e.is(Op::Reduce)) {
        Exprs inner = around;
        inner.insert(inner.end(), operands.begin(), operands.end() - 1);
        operands.back() = visit(operands.back(), inner, true, nest);
      }
      // What a condition guards stays where it is.
      const size_t count = e.is(Op::Reduce) ? 0 : is_conditional(e.op()) ? 1 : operands.size();
      for (size_t i = 0; i < count; ++i) operands[i] = visit(operands[i], around, is_term, nest);
      result = ir::replace_values(ir::rebuild(e, operands), guarded_copies(e, nest));
    }
    return nest.memo[e] = result;
  }

  /// What was taken out of a condition is there for the arms too.
  static ir::ExprMap guarded_copies(Expr e, const Nest& nest) {
    return is_conditional(e.op()) ? nest.memo : ir::ExprMap();
  }

  static bool should_leave(Expr e, const Exprs& around, bool is_term, Nest& nest) {
    Exprs ignored = around;
    std::erase_if(ignored, [&](Expr axis) { return depends_on(e, axis); });
    if (points_of(ignored) >= kManyRepeats) return true;
    if (!e.is(Op::Reduce) || is_term) return false;
    const Exprs axes(e.operands().begin(), e.operands().end() - 1);
    if (!nest.ranges) nest.ranges = ir::extents_of(axes);
    return *nest.ranges != ir::extents_of(axes) && points_of(axes) > kFewTerms;
  }

  /// A read of a new tensor that holds `e`; null if there can be none.
  Expr taken_out(Expr e, const Exprs& axes) {
    if (const auto known = tensors_.find(e); known != tensors_.end()) return known->second;
    if (!std::ranges::all_of(axes, is_box) || holds(guard_reads(e, facts_, 0), ir::kChecks)) return {};
    const ir::Tensor made =
        ir::make_compute("part", axes, ir::simplify(tensor({e}, axes)[0]), definition_.requirements);
    return tensors_[e] = ir::read(made, axes);
  }

  const Definition& definition_;
  ir::Facts facts_;
  ir::ExprMap tensors_;
};

}  // namespace

/// Gives a tensor of its own to each costly part that the loops would repeat, and to each long reduction beside the
/// first, which would otherwise have no loops to direct.
///
///   y[i, j] = x[i, j] / sum[k](x[i, k])   becomes   part[i] = sum[k](x[i, k]);  y[i, j] = x[i, j] / part[i]
std::optional<Exprs> stage_reductions(const Definition& definition) {
  if (std::ranges::any_of(definition.elements, [](Expr e) { return e->height > 200; })) return {};
  Exprs elements = ir::simplify(Stager(definition).tensor(definition.elements, definition.axes));
  return elements == definition.elements ? std::nullopt : std::optional(std::move(elements));
}

}  // namespace tdsl::rewrite
