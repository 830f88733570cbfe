#include <algorithm>
#include <unordered_set>

#include "tensor/arith/facts.h"
#include "tensor/arith/interval.h"
#include "tensor/arith/simplify.h"
#include "tensor/lower/conditions.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;

constexpr int64_t kMaxSize = 2000;
/// What a dimension is taken to be, to guess which way a condition usually goes.
constexpr int64_t kLargeDimension = 1 << 16;

/// The value of an index with each loop at its middle.
std::optional<int64_t> usual_value(Expr e) {
  const auto middle = [](Expr node) {
    if (!node.is(Op::Variable) || node.type() != i64) return node;
    return node.operands().empty() ? Expr(kLargeDimension)
                                   : ir::simplify((min(node.extent(), kLargeDimension) - 1) / 2);
  };
  return ir::constant_value(ir::simplify(ir::transform(e, middle)));
}

/// Keeps `slack >= 0` among the tests, unless one there implies it.
void add_test(Expr slack, ir::Exprs& tests) {
  for (Expr& test : tests) {
    if (const auto gap = ir::constant_value(ir::simplify(slack - test))) {
      if (*gap < 0) test = slack;
      return;
    }
  }
  tests.push_back(slack);
}

/// Replaces the keys of `usual`, in their replacements too: a minimum may stand inside a maximum.
Expr decided(Expr e, const ir::ExprMap& usual, ir::ExprMap& memo) {
  if (e.is(Op::Variable)) return e;
  if (const auto known = memo.find(e); known != memo.end()) return known->second;
  const auto found = usual.find(e);
  const auto inner = [&](Expr operand) { return decided(operand, usual, memo); };
  const Expr result = found != usual.end() ? inner(found->second) : map_operands(e, inner);
  return memo[e] = result;
}

/// How many steps pass every test, if they are the first ones; else null.
Expr leading_steps(const ir::For& loop, const ir::Exprs& tests) {
  Expr count = loop.extent;
  for (const Expr slack : tests) {
    const std::optional<Expr> stride = ir::stride_of(slack, loop.index);
    const int64_t step = stride ? -ir::constant_value(*stride).value_or(1) : -1;
    if (step < 0) return {};
    const Expr start = ir::simplify(slack + loop.index * step);
    count = step == 0 ? select(le(0, start), count, 0) : min(count, start / step + 1);
  }
  return ir::simplify(max(count, 0));
}

class Versioner {
 public:
  Stmt operator()(const ir::For& loop) {
    if (loop.kind == ir::LoopKind::Vectorized || is_heavy(loop.body)) return nullptr;
    std::vector<Condition> conditions;
    ir::Intervals inner;
    gather(loop.body, conditions, inner);

    ir::ExprMap usual;
    ir::Exprs tests;
    bool is_own = false;
    for (const auto& [node, slack, if_true, if_false] : conditions) {
      // A minimum that the loop does not change costs it nothing, and a test of it would fail all steps at once.
      const auto changes = [&](Expr variable) { return variable == loop.index || inner.contains(variable); };
      if (!node.is(Op::Lt) && std::ranges::none_of(ir::collect(node, Op::Variable), changes)) continue;
      const std::optional<int64_t> guess = usual_value(slack);
      if (!guess || !is_testable(slack, inner)) continue;
      const Expr least = ir::interval_of(*guess >= 0 ? slack : -slack - 1, inner).lo;
      if (!least || usual_value(least).value_or(-1) < 0) continue;
      usual.emplace(node, *guess >= 0 ? if_true : if_false);
      add_test(least, tests);
      is_own |= depends_on(slack, loop.index);
    }
    if (!is_own || code_size(loop.body) > kMaxSize) return nullptr;

    ir::ExprMap memo;
    const Stmt fast =
        simplify_statements(ir::map_expressions(loop.body, [&](Expr e) { return decided(e, usual, memo); }));
    if (const Expr count = loop.kind == ir::LoopKind::Serial ? leading_steps(loop, tests) : Expr())
      return cut(loop, count, fast);
    for (Expr& test : tests) test = le(0, test);
    const Stmt both = ir::stmt(ir::If{ir::all_of(tests), fast, loop.body});
    versioned_.insert(both);
    return ir::stmt(ir::For{loop.index, loop.extent, loop.kind, both, loop.pool});
  }

 private:
  /// The loop's first `count` steps with the body `fast`, and then the rest.
  Stmt cut(const ir::For& loop, Expr count, Stmt fast) {
    const Expr rest = ir::index_variable(loop.index.symbol()->name, 0, loop.index.extent(), loop.index.symbol()->depth);
    const Stmt slow = ir::block({ir::stmt(ir::Let{loop.index, count + rest}), loop.body});
    const Stmt both = ir::block({ir::stmt(ir::For{loop.index, count, loop.kind, fast}),
                                 ir::stmt(ir::For{rest, loop.extent - count, loop.kind, slow})});
    versioned_.insert({fast, slow});
    return both;
  }

  void gather(Stmt s, std::vector<Condition>& conditions, ir::Intervals& inner) {
    if (versioned_.contains(s) || is_gated(s)) return;
    if (const auto* loop = ir::as<ir::For>(s)) inner.try_emplace(loop->index);
    if (const auto* let = ir::as<ir::Let>(s)) inner.try_emplace(let->variable);
    if (ir::as<ir::Store>(s) != nullptr) add_conditions(s, conditions);
    for (const Expr e : ir::as<ir::Store>(s) != nullptr ? expressions_of(s) : ir::Exprs()) {
      for (const Expr fold : holds(e, ir::kLoops) ? ir::collect(e, Op::Fold) : ir::Exprs())
        inner.try_emplace(ir::FoldView(fold).step);
    }
    for (const Stmt child : children_of(s)) gather(child, conditions, inner);
  }

  static bool is_testable(Expr slack, const ir::Intervals& inner) {
    return std::ranges::none_of(ir::free_variables(slack), [&](Expr variable) {
      return variable.operands().empty() || (inner.contains(variable) && variable.extent() == ir::kMaxExtent);
    });
  }

  std::unordered_set<Stmt> versioned_;
};

}  // namespace

/// Gives a loop's body a second version for the usual case, in which its conditions hold throughout. It serves
/// where `partition_loops` cannot: for lengths that are only known at run time.
///
///   for i { vectorized for v { y[8i + v if 8i + v < N] = ... } }
///   becomes   for i in 0..N / 8 { the body without its guard };  for the other i { the body }
///
/// Where the usual steps are not the first, each step chooses its version.
Stmt version_loops(Stmt root, const Target& /*target*/) {
  Versioner versioner;
  return ir::rewrite<ir::For>(root, [&](const ir::For& loop) { return versioner(loop); });
}

}  // namespace tdsl::lowering
