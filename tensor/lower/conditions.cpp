#include "tensor/lower/conditions.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

constexpr int64_t kFunctionSize = 16;

void add_size(ir::Stmt s, std::unordered_set<Expr>& seen, int64_t& size) {
  const auto* store = ir::as<ir::Store>(s);
  if (store != nullptr) size += 1;
  for (const Expr root : store != nullptr ? ir::Exprs{store->value, store->predicate} : ir::Exprs()) {
    ir::visit(root, [&](Expr e) {
      if (!seen.insert(e).second || e.operands().empty() || (e.dtype() == i64 && !holds(e, ir::kReads))) return false;
      size += is_transcendental(e.op()) ? kFunctionSize : 1;
      return true;
    });
  }
  // Code under a branch or a serial loop is shared with nothing outside it.
  const auto* loop = ir::as<ir::For>(s);
  const bool is_apart = ir::as<ir::If>(s) != nullptr || (loop != nullptr && loop->kind != ir::LoopKind::Vectorized);
  for (const ir::Stmt child : children_of(s)) {
    std::unordered_set<Expr> own;
    add_size(child, is_apart ? own : seen, size);
  }
}

}  // namespace

void add_conditions(ir::Stmt s, std::vector<Condition>& conditions) {
  for (const Expr root : expressions_of(s)) {
    ir::visit(root, [&](Expr e) {
      if (!holds(e, ir::kIndices)) return false;
      const bool compares = e.is(Op::Lt) || e.is(Op::Min) || e.is(Op::Max);
      if (!compares || e[0].type() != i64 || holds(e, ir::kReads | ir::kLoops) ||
          std::ranges::count(conditions, e, &Condition::node) > 0)
        return true;
      const Expr gap = ir::simplify(e[1] - e[0]);
      if (!ir::range_of(e[0]).exact || !ir::range_of(e[1]).exact || !ir::range_of(gap).exact) return true;
      if (e.is(Op::Lt)) conditions.push_back({e, ir::simplify(gap - 1), ir::truth(true), ir::truth(false)});
      if (e.is(Op::Min)) conditions.push_back({e, gap, e[0], e[1]});
      if (e.is(Op::Max)) conditions.push_back({e, ir::simplify(-gap), e[0], e[1]});
      return true;
    });
  }
}

bool is_gated(ir::Stmt s) {
  const auto* branch = ir::as<ir::If>(s);
  return branch != nullptr && branch->condition.is(Op::Load);
}

int64_t code_size(ir::Stmt root) {
  std::unordered_set<Expr> seen;
  int64_t size = 0;
  add_size(root, seen, size);
  return size;
}

bool is_heavy(ir::Stmt root) {
  bool heavy = false;
  ir::visit(root, [&](ir::Stmt s) {
    const auto* allocate = ir::as<ir::Allocate>(s);
    const auto* loop = ir::as<ir::For>(s);
    heavy |= (allocate != nullptr && allocate->memory == ir::Memory::Workspace) ||
             (loop != nullptr && loop->kind == ir::LoopKind::Parallel);
  });
  return heavy;
}

}  // namespace tdsl::lowering
