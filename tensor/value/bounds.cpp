#include "tensor/value/bounds.h"

#include <algorithm>
#include <unordered_set>

#include "tdsl/text.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/ir/visit.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr size_t kMaxCornerAxes = 10;

/// Looks for values of the axes, each its first or its last, at which an index is out of bounds.
class CornerSearch {
 public:
  CornerSearch(Expr index, Expr extent, const Exprs& enclosing) : index_(index), extent_(extent) {
    // An axis matters if the index uses it, or if its range may be empty.
    for (const Expr axis : enclosing) {
      if (ir::range_of(axis.extent()).lo < 1) add_axes_of(axis);
    }
    add_axes_of(index);
  }

  /// The index at such a corner, or null.
  Expr find() { return axes_.size() <= kMaxCornerAxes ? search(0) : Expr(); }

  std::string corner() const {
    std::string text;
    for (const Expr axis : axes_) {
      if (!depends_on(index_, axis)) continue;
      text += fmt::format("{}{} = {}", text.empty() ? " where " : ", ", source_name(axis.symbol()->name),
                          to_string(values_.at(axis)));
    }
    return text;
  }

 private:
  void add_axes_of(Expr e) {
    for (const Expr axis : free_variables(e)) {
      if (std::ranges::count(axes_, axis) == 0) axes_.push_back(axis);
    }
  }

  Expr here(Expr e) const { return ir::simplify(ir::substitute(e, values_)); }

  Expr search(size_t level) {
    if (level == axes_.size()) {
      const Expr index = here(index_);
      return is_true(ir::simplify(either(lt(index, 0), le(here(extent_), index)))) ? index : Expr();
    }
    const Expr axis = axes_[level];
    if (axis.operands().empty()) return {};
    const Expr count = here(axis.extent());
    // A dimension alone is taken not to be 0; any other range must be proved to run.
    if (!count.is(Op::Variable) && !is_true(ir::simplify(lt(0, count)))) return {};
    for (const Expr value : {here(axis.first()), here(axis.first() + axis.extent() - 1)}) {
      values_[axis] = value;
      if (const Expr found = search(level + 1)) return found;
    }
    return {};
  }

  Expr index_;
  Expr extent_;
  Exprs axes_;
  ir::ExprMap values_;
};

class ReadChecker {
 public:
  explicit ReadChecker(Exprs enclosing) : enclosing_(std::move(enclosing)) {}

  void check(Expr e) {
    if (!holds(e, ir::kReads) || e.is(Op::Variable) || !seen_.insert(e).second) return;
    if (is_conditional(e.op())) return check(e[0]);
    if (e.is(Op::Fold)) {
      const ir::FoldView fold(e);
      for (const Expr initial : fold.initial) check(initial);
      if (is_true(fold.proceed)) check_under({&fold.step, 1}, fold.next);
      return;
    }
    if (e.is(Op::Reduce)) return check_under(e.operands().first(e.operands().size() - 1), e.operands().last(1));
    for (const Expr operand : e.operands()) check(operand);
    if (e.is(Op::Read)) check_indices(e.tensor(), e.operands(), e.node());
  }

  void check_indices(ir::Tensor tensor, std::span<const Expr> indices, const void* culprit) const {
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const Expr index = indices[axis];
      const Expr extent = tensor->shape[axis];
      const ir::Range range = ir::range_of(index);
      if (holds(index, ir::kReads | ir::kLoops) || (range.lo >= 0 && range.hi < ir::range_of(extent).lo)) continue;
      if (index.is(Op::Variable) && !index.operands().empty() && index.extent() == extent && range.lo == 0) continue;
      CornerSearch search(index, extent, enclosing_);
      const Expr found = search.find();
      if (!found) continue;
      Error error(fmt::format("{} is {}, so index {} on axis {} is out of bounds{}",
                              source_name(tensor->name.empty() ? tensor->label : tensor->name), type_string(tensor),
                              to_string(found), axis, search.corner()));
      error.help.emplace_back(index.is(Op::Constant) ? "indices start at 0, and do not count from the end"
                                                     : "shorten the range, or guard the read with ?:");
      error.culprit = culprit;
      throw error;
    }
  }

 private:
  void check_under(std::span<const Expr> axes, std::span<const Expr> body) const {
    ReadChecker inner(enclosing_);
    inner.enclosing_.insert(inner.enclosing_.end(), axes.begin(), axes.end());
    for (const Expr e : body) inner.check(e);
  }

  Exprs enclosing_;
  std::unordered_set<Expr> seen_;
};

}  // namespace

void refuse_bad_reads(const ir::Operation* operation) {
  if (const auto* compute = ir::as<ir::Compute>(operation)) {
    ReadChecker checker(compute->axes);
    for (const Expr element : compute->elements) checker.check(element);
  } else if (const auto* scatter = ir::as<ir::Scatter>(operation)) {
    ReadChecker checker(scatter->axes);
    for (const Expr index : scatter->indices) checker.check(index);
    checker.check(scatter->update);
    checker.check_indices(scatter->base, scatter->indices, operation->results[0]);
  }
}

void refuse_bad_reads(Expr e) { ReadChecker({}).check(e); }

}  // namespace tdsl
