// A tensor's definition as its loop nest sees it.
#pragma once

#include <optional>
#include <vector>

#include "tdsl/function_ref.h"
#include "tensor/ir/expr.h"

namespace tdsl::schedule {

/// Each step of an unrolled reduction loop gets accumulators of its own, while a tile then has no more than this.
inline constexpr int kMaxChained = 12;

struct Accumulator {
  ir::Reducer reducer;
  /// A `Tuple` if the reducer's state has several parts.
  ir::Expr term;
  /// The variable that stands for its result in `Body::results`.
  ir::Expr total;
};

/// At each point of `axes`, the accumulators run over `reduce_axes`, and then `results` are made from their totals.
/// The first reduction in a definition, and those over the same ranges, become accumulators: their axes are loops
/// that a schedule can direct. Any other stays inside an expression.
struct Body {
  ir::Exprs axes;
  ir::Exprs reduce_axes;
  std::vector<Accumulator> accumulators;
  ir::Exprs results;
  /// The totals are not needed at every point, and where they are not, their reads may be out of bounds.
  bool is_guarded = false;

  static Body of(ir::Exprs axes, ir::Exprs elements);

  /// The position of the output axis whose every step adds one term to the same reduction, as in a running sum.
  std::optional<int> running_axis() const;
  /// For such a body: with just the terms that each step adds.
  Body increments() const;

  ir::Exprs all_axes() const;
  /// The terms, then the results.
  ir::Exprs expressions() const;
  /// With every expression mapped, and the range of every axis.
  Body mapped(FunctionRef<ir::Expr(ir::Expr)> map) const;
};

/// Whether an axis would be the same everywhere, but that it may end early, as the last of several blocks does.
bool is_cut_short(ir::Expr axis);

/// A bound on an axis's extent, at every value of the others. Null if the axis is *ragged*: its extent is read from
/// data at each point, and it is not just cut short.
ir::Expr longest_extent(ir::Expr axis, const ir::Exprs& all_axes);

}  // namespace tdsl::schedule
