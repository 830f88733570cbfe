#include "tensor/rewrite/guard_reads.h"

#include <algorithm>
#include <unordered_map>

#include "tdsl/text.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/visit.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Past this many conditions deep, further ones are not used in proofs, which keeps the work polynomial.
constexpr int kMaxConditions = 12;

Expr unproved_bounds(ir::Tensor tensor, std::span<const Expr> indices, const ir::Facts& facts) {
  Exprs open;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    for (const Expr side : ir::conjuncts(ir::in_bounds(indices[axis], tensor->shape[axis]))) {
      if (!facts.proves(side)) open.push_back(side);
    }
  }
  return ir::all_of(open);
}

class ReadGuard {
 public:
  ReadGuard(ir::Facts facts, int line, int conditions = 0)
      : facts_(std::move(facts)), line_(line), conditions_(conditions) {}

  Expr operator()(Expr e) {
    if (!needs_work(e)) return e;
    if (const auto known = memo_.find(e); known != memo_.end()) return known->second;
    const Expr result = guarded(e);
    return memo_[e] = result;
  }

 private:
  bool needs_work(Expr e) {
    if (!holds(e, ir::kReads | ir::kChecks | ir::kIndices)) return false;
    if (const auto known = needs_work_.find(e); known != needs_work_.end()) return known->second;
    const bool needs = e.is(Op::Require) ||
                       std::ranges::any_of(e.operands(), [&](Expr operand) { return needs_work(operand); }) ||
                       (e.is(Op::Read) && !is_true(unproved_bounds(e.tensor(), e.operands(), facts_)));
    return needs_work_[e] = needs;
  }

  Expr under(Expr condition, Expr e) {
    if (!needs_work(e) || conditions_ >= kMaxConditions) return (*this)(e);
    ReadGuard inner(facts_.with(condition), line_, conditions_ + 1);
    // A variable must stay one node wherever it is used, and what is already checked need not be checked again.
    for (const Expr variable : ir::free_variables(e)) inner.keep(variable, (*this)(variable));
    inner.keep(condition, (*this)(condition));
    return inner(e);
  }

  void keep(Expr e, Expr result) {
    needs_work_[e] = e != result;
    memo_[e] = result;
  }

  Expr guarded(Expr e) {
    switch (e.op()) {
      case Op::Select: {
        const Expr condition = (*this)(e[0]);
        const Expr if_true = under(e[0], e[1]);
        return select(condition, if_true, under(negate(e[0]), e[2]));
      }
      case Op::And:
      case Op::Or: {
        const Expr first = (*this)(e[0]);
        return binary(e.op(), first, under(e.is(Op::And) ? e[0] : negate(e[0]), e[1]));
      }
      case Op::Require: {
        const bool has_line = std::string_view(e.message()).starts_with("line ");
        return ir::require((*this)(e[0]), at_line(has_line ? 0 : line_, e.message()));
      }
      default: break;
    }
    const Expr result = map_operands(e, [&](Expr operand) { return (*this)(operand); });
    if (!e.is(Op::Read) || is_true(unproved_bounds(e.tensor(), e.operands(), facts_))) return result;
    const Exprs indices(result.operands().begin(), result.operands().end());
    return select(checked_bounds(e.tensor(), indices, facts_, line_), result, ir::integer(e.type(), 0));
  }

  ir::Facts facts_;
  int line_;
  int conditions_;
  ir::ExprMap memo_;
  std::unordered_map<Expr, bool> needs_work_;
};

}  // namespace

std::string at_line(int line, std::string_view message) {
  return line == 0 ? std::string(message) : fmt::format("line {}: {}", line, message);
}

Expr checked_bounds(ir::Tensor tensor, const Exprs& indices, const ir::Facts& facts, int line) {
  const std::string name = source_name(tensor->name.empty() ? tensor->label : tensor->name);
  const std::string message = at_line(line, fmt::format("an index into {} is out of bounds", name));
  return ir::simplify(ir::require(unproved_bounds(tensor, indices, facts), message));
}

Expr guard_reads(Expr e, const ir::Facts& facts, int line) { return ir::simplify(ReadGuard(facts, line)(e)); }

Expr without_checks(Expr e) {
  return ir::simplify(ir::transform(e, [](Expr node) { return node.is(Op::Require) ? ir::truth(true) : node; }));
}

}  // namespace tdsl::rewrite
