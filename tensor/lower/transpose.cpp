#include <algorithm>
#include <array>
#include <unordered_set>

#include "tensor/arith/simplify.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

using Four = std::array<Expr, 4>;

/// Codegen already shuffles for shorter strides.
bool is_far_apart(Expr load) {
  if (!load.is(Op::Load) || !load[1].is(Op::Ramp) || !is_true(load[2])) return false;
  const std::optional<int64_t> stride = ir::constant_value(load[1][1]);
  return load.lanes() % 4 == 0 && size_of(load.dtype()) == 4 && (!stride || *stride > 4) && !holds(load[1], ir::kReads);
}

Expr moved(Expr load, Expr by, Expr stride, int lanes) {
  return ir::load(load[0], ir::ramp(ir::simplify(load[1][0] + by), stride, lanes));
}

/// In each four lanes, takes `picks` from the four of `a` and then the four of `b`. That is one instruction anywhere.
Expr mixed(Expr a, Expr b, std::array<int, 4> picks) {
  std::vector<int> all;
  for (int lane = 0; lane < a.lanes(); ++lane) {
    const int pick = picks[lane % 4];
    all.push_back(lane / 4 * 4 + pick % 4 + pick / 4 * a.lanes());
  }
  return ir::shuffle({a, b}, all);
}

/// The values of `first` and of the three loads that follow it by one element each.
Four transposed(Expr first) {
  std::vector<int> in_order(first.lanes());
  for (int lane = 0; lane < first.lanes(); ++lane) in_order[lane] = lane;
  Four rows;
  for (int row = 0; row < 4; ++row) {
    Exprs runs;
    for (int lane = row; lane < first.lanes(); lane += 4) runs.push_back(moved(first, first[1][1] * lane, 1, 4));
    rows[row] = runs.size() == 1 ? runs[0] : ir::shuffle(runs, in_order);
  }
  Four columns;
  for (const int half : {0, 2}) {
    const std::array picks = {half, half + 4, half + 1, half + 5};
    const Expr upper = mixed(rows[0], rows[1], picks);
    const Expr lower = mixed(rows[2], rows[3], picks);
    columns[half] = mixed(upper, lower, {0, 1, 4, 5});
    columns[half + 1] = mixed(upper, lower, {2, 3, 6, 7});
  }
  return columns;
}

ir::Stmt with_transposes(const ir::Block& block) {
  Exprs loads;
  std::unordered_set<Expr> unused;
  for (const ir::Stmt s : block.body) {
    const auto* store = ir::as<ir::Store>(s);
    if (store == nullptr || store->value.lanes() == 1) continue;
    ir::visit(store->value, [&](Expr e) {
      if (is_far_apart(e) && unused.insert(e).second) loads.push_back(e);
      return !e.is(Op::Fold);
    });
  }
  ir::ExprMap replacements;
  for (const Expr first : loads) {
    Four group;
    for (int n = 0; n < 4; ++n) group[n] = n == 0 ? first : moved(first, n, first[1][1], first.lanes());
    if (!std::ranges::all_of(group, [&](Expr load) { return unused.contains(load); })) continue;
    const Four columns = transposed(first);
    for (int n = 0; n < 4; ++n) {
      unused.erase(group[n]);
      replacements.emplace(group[n], columns[n]);
    }
  }
  if (replacements.empty()) return nullptr;
  const auto replaced = [&](Expr e) { return ir::transform(e, [](Expr node) { return node; }, replacements); };
  ir::Stmts statements;
  for (const ir::Stmt s : block.body)
    statements.push_back(ir::as<ir::Store>(s) != nullptr ? ir::map_expressions(s, replaced) : s);
  return ir::block(statements);
}

}  // namespace

/// Where straight-line code gathers four neighbouring columns, loads short runs of the rows and transposes them in
/// registers. It reads the same elements, in a quarter of the loads.
///
///   x[ramp4(i, n)], ..., x[ramp4(i + 3, n)]   become shuffles of   x[ramp4(i, 1)], ..., x[ramp4(i + 3 n, 1)]
ir::Stmt transpose_loads(ir::Stmt root, const Target& /*target*/) {
  return ir::rewrite<ir::Block>(root, with_transposes);
}

}  // namespace tdsl::lowering
