// The innermost part of a nest, where the arithmetic is.
#pragma once

#include "tensor/lower/nest.h"

namespace tdsl::lowering {

/// For a reduction the tile is:
///
///   acc = identity
///   for the tile's loops:  acc += term
///   unless the reduction loops outside are at their first step:  acc += partial
///   if they are at their last:  result = finish(acc)  else  partial = acc
///
/// Vectorized reduction loops, and unrolled ones where the tile is small, give each step accumulators of its own,
/// which are merged after the loops. Parallel ones give each step partial results of its own, merged after the nest.
///
/// A *running* tile keeps its accumulators from one step of the loop around it to the next.
class Tile {
 public:
  Tile(NestState& nest, bool is_running);
  /// For a nest that covers some steps of the tile of `whole`, and shares its partial results.
  Tile(NestState& part, const Tile& whole) : Tile(part, false) { partials_ = whole.partials_; }

  /// Allocations, before the nest.
  ir::Stmts prologue();
  bool is_running() const { return is_running_; }
  /// Makes empty accumulators. `build` does so itself, unless the tile is running.
  ir::Stmts start();
  ir::Stmt build();
  /// After the nest; may be null.
  ir::Stmt epilogue();

  /// The lowered expressions that `build` evaluates in the innermost loop.
  const ir::Exprs& values() const { return values_; }

 private:
  /// For each accumulator, one buffer for each part of its state.
  using Buffers = std::vector<ir::Exprs>;

  Buffers make_buffers(std::string_view name) const;
  std::vector<int> levels_with_own_accumulators() const;
  ir::Stmt wrap(const std::vector<int>& levels, ir::Stmt body) const;
  ir::Exprs indices_of(const std::vector<int>& levels) const;
  ir::Exprs output_indices() const;
  ir::Expr partial_offset(const ir::Exprs& indices, ir::Expr share) const;

  /// The total plus its bias, where the accumulators start from that and so save an addition each; else null.
  ir::Expr biased_total() const;
  ir::Stmt prefetch_partials() const;
  ir::Stmt accumulate(const Buffers& cells, ir::Expr index);
  /// Null unless the term is a scaled dot product whose scale is the same along the innermost reduction loops.
  ir::Stmt accumulate_by_blocks(const Buffers& cells, ir::Expr index);
  /// The tile's levels from `first` on that `is_wanted`, around `body`, with their prefetches.
  ir::Stmt loops_from(int first, FunctionRef<bool(int)> is_wanted, ir::Stmt body) const;
  ir::Stmt collapse(const Buffers& cells, const std::vector<int>& kept, const std::vector<int>& own,
                    const Buffers& totals) const;
  ir::Stmt conclude(const Buffers& totals, ir::Expr index);
  ir::Stmt store_results(ExpressionLowering& lower, const ir::Exprs& indices, const ir::Exprs& results, ir::Expr guard);

  NestState& nest_;
  bool is_running_;
  /// The tile's levels that are not reductions.
  std::vector<int> outputs_;
  /// The reduction levels outside the tile that run in order, and the variables of those that run at once.
  std::vector<int> carried_;
  ir::Exprs shared_;
  /// The tile's levels that have accumulators for each step, and those accumulators.
  std::vector<int> kept_;
  Buffers cells_;
  Buffers partials_;
  ir::Exprs values_;
};

/// The tile; and if only the run decides how many rows its last has, smaller tiles that make up any such number.
ir::Stmt build_tiles(NestState& nest, Tile& tile);

}  // namespace tdsl::lowering
