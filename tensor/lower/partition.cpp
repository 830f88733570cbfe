#include <algorithm>
#include <set>

#include "tensor/arith/meaning.h"
#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/lower/conditions.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Stmt;

/// A loop's pieces may together be this large, or twice the whole while that is at most twice as large.
constexpr int64_t kSizeBudget = 1200;
/// A matrix unit takes no tile that has a guard, and its tiles are large until it has taken them.
constexpr int64_t kMatrixSizeBudget = 16000;
constexpr size_t kMaxPieces = 256;

void gather(Stmt s, std::vector<Condition>& conditions, ir::Exprs& inner) {
  if (is_gated(s)) return;
  const auto* loop = ir::as<ir::For>(s);
  loop != nullptr ? inner.push_back(loop->index) : add_conditions(s, conditions);
  for (const Stmt child : children_of(s)) gather(child, conditions, inner);
}

/// The steps at which some condition starts or ceases to be the same for everything inside.
std::set<int64_t> boundaries_of(const ir::For& loop, int64_t count) {
  std::vector<Condition> conditions;
  ir::Exprs inner;
  gather(loop.body, conditions, inner);
  std::set<int64_t> boundaries = {0, count};
  for (const Condition& condition : conditions) {
    const std::optional<Expr> stride = ir::stride_of(condition.slack, loop.index);
    const int64_t step = stride ? ir::constant_value(*stride).value_or(0) : 0;
    if (step == 0) continue;
    const Expr rest = ir::simplify(condition.slack - loop.index * step);
    const auto is_inner = [&](Expr variable) { return std::ranges::count(inner, variable) > 0; };
    const ir::Range range = ir::range_of(rest);
    if (!std::ranges::all_of(ir::collect(rest, ir::Op::Variable), is_inner) || range.lo == INT64_MIN ||
        range.hi == INT64_MAX)
      continue;
    for (const int64_t bound : {range.lo, range.hi}) {
      const int64_t boundary = step > 0 ? -meaning::div(bound, step) : meaning::div(bound, -step) + 1;
      boundaries.insert(std::clamp<int64_t>(boundary, 0, count));
    }
  }
  return boundaries;
}

Stmt partitioned(const ir::For& loop, int64_t size) {
  const std::optional<int64_t> count = ir::constant_value(loop.extent);
  if (!count || loop.kind == ir::LoopKind::Vectorized) return nullptr;
  const std::set<int64_t> boundaries = boundaries_of(loop, *count);
  if (boundaries.size() <= 2 || boundaries.size() > kMaxPieces || is_heavy(loop.body)) return nullptr;

  const int64_t whole = code_size(loop.body);
  int64_t budget = std::max(size, whole <= 2 * size ? whole * 2 : whole * 5 / 4);
  ir::Stmts pieces;
  Stmt branches = nullptr;
  for (auto end = std::prev(boundaries.end()); end != boundaries.begin(); --end) {
    const int64_t start = *std::prev(end);
    const Expr index = ir::index_variable(loop.index.symbol()->name, 0, *end - start, loop.index.symbol()->depth);
    // The piece may fix the length of a loop inside it, which can then be cut in its turn.
    const Stmt body = ir::rewrite<ir::For>(substitute(loop.body, {{loop.index, index + start}}),
                                           [&](const ir::For& inner) { return partitioned(inner, size); });
    if ((budget -= code_size(body)) < 0) return nullptr;
    pieces.push_back(*end - start == 1 ? body : ir::stmt(ir::For{index, *end - start, ir::LoopKind::Serial, body}));
    const Stmt bound =
        *end - start == 1 ? body : ir::block({ir::stmt(ir::Let{index, ir::simplify(loop.index - start)}), body});
    branches = branches == nullptr ? bound : ir::stmt(ir::If{lt(loop.index, *end), bound, branches});
  }
  if (loop.kind == ir::LoopKind::Parallel)
    return ir::stmt(ir::For{loop.index, loop.extent, loop.kind, branches, loop.pool});
  std::ranges::reverse(pieces);
  return ir::block(pieces);
}

}  // namespace

/// Cuts each loop of known length where the conditions in it change, so that every piece has code of its own without
/// them. It gives exact tiles at tails, interiors without padding, and a plain copy for each part of a concat.
///
///   for i in 0..8 { y[i] = i < 1 ? 0 : x[i - 1] }   becomes   y[0] = 0;  for i in 0..7 { y[i + 1] = x[i] }
///
/// Inner loops go first, since they gain most, and it stops where the code would grow too much.
Stmt partition_loops(Stmt root, const Target& target) {
  const int64_t size = has_matrix_tile(root, target) ? kMatrixSizeBudget : kSizeBudget;
  return ir::rewrite<ir::For>(root, [&](const ir::For& loop) { return partitioned(loop, size); });
}

}  // namespace tdsl::lowering
