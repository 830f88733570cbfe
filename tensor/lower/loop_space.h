// The loops of one nest, and the points that they cover.
#pragma once

#include <optional>
#include <vector>

#include "tensor/arith/facts.h"
#include "tensor/ir/indices.h"
#include "tensor/ir/visit.h"
#include "tensor/schedule/schedule.h"

namespace tdsl::lowering {

/// The part of an axis to compute: `first` to `first + count`. `bound` is at least `count`, and the same wherever in
/// the kernel the nest runs. With none of them set, it is the whole axis.
struct Span {
  ir::Expr first;
  ir::Expr count;
  ir::Expr bound;
};

struct Level {
  /// Its range is the most that the loop ever runs.
  ir::Expr index;
  ir::LoopKind kind;
  bool reduces;

  ir::Expr bound() const { return index.extent(); }
  bool is_expanded() const { return kind == ir::LoopKind::Unrolled || kind == ir::LoopKind::Vectorized; }
  /// Each of its iterations keeps partial results of its own.
  bool is_shared_sum() const { return reduces && kind == ir::LoopKind::Parallel; }
};

/// The loops cover a box, which *limits* cut down to the points of the stage. A limit shortens the loops that it can,
/// and is a guard where it cannot: on unrolled and vectorized loops, which always run whole.
///
/// The innermost levels are the *tile*, whose accumulators stay in registers. Reduction loops outside it carry
/// partial results through memory, and run at least once so that every element is written.
class LoopSpace {
 public:
  /// `spans` has one for each of the body's output axes. Nothing may be put inside the tile, so it starts within
  /// each loop of `occupied`. `depth` is how many loops are around the nest.
  LoopSpace(const schedule::Nest& nest, const schedule::Body& body, const std::vector<Span>& spans,
            const std::vector<schedule::LoopId>& occupied, int lanes, int depth, ir::SharedIndices& shared);

  const std::vector<Level>& levels() const { return levels_; }
  int size() const { return static_cast<int>(levels_.size()); }
  /// The first level of the tile.
  int tile() const { return tile_; }
  /// The level in whose body a directive's loop puts things; -1 for before the nest.
  int level_of(schedule::LoopId loop) const { return loop == schedule::kBeforeLoops ? -1 : level_of_[loop]; }
  /// The vectorized loop's variable, or null.
  ir::Expr lane() const;
  /// The variables of the levels inside `level`.
  ir::Exprs inside(int level) const;

  /// `e`, which is over the body's axes, over the loops.
  ir::Expr at_point(ir::Expr e) const;
  /// The same at the points that exist, in a form whose bounds leave out what tails overhang.
  ir::Expr at_reached_point(ir::Expr e) const;
  /// How far a level runs, given all loops but those of `inner`.
  ir::Expr extent(int level, const ir::Exprs& inner) const;
  ir::Expr extent(int level) const { return extent(level, inside(level)); }

  /// What must hold, just inside a level outside the tile, for there to be any element to compute.
  ir::Expr guard_at(int level) const;
  /// What else must hold for an element of the tile to exist, and for a term to.
  ir::Expr element_guard() const;
  ir::Expr term_guard() const;
  /// An unrolled loop of the tile that a limit cuts short in some steps of the loops around it.
  struct Tail {
    int level;
    /// How many steps exist. It may pass the loop's bound.
    ir::Expr steps;
    /// How many there are wherever it is cut short, if that is known; else 0.
    int64_t rest;
  };
  std::optional<Tail> tail() const;
  /// The same space for steps of that loop which all exist: `first + index`, over the range of `index`.
  LoopSpace within(const Tail& tail, ir::Expr first, ir::Expr index) const;

  /// What is known just inside a level, besides `outer`.
  ir::Facts facts_inside(int level, ir::Facts outer) const;

 private:
  struct Limit {
    /// Not negative at the points that exist.
    ir::Expr slack;
    bool reduces;
    /// The innermost level that it uses.
    int level;
    /// That level's extent sees to it.
    bool is_met;

    ir::Expr condition() const;
  };

  void find_tile(const std::vector<schedule::LoopId>& occupied);
  void add_limit(ir::Expr value, ir::Expr count, bool reduces);
  bool can_shorten(int level, bool for_reduction) const;
  bool is_only_on(const Limit& limit, int level) const;
  ir::Expr guards(FunctionRef<bool(const Limit&)> select) const;

  std::vector<Level> levels_;
  std::vector<int> level_of_;
  int tile_ = 0;
  ir::ExprMap point_;
  ir::ExprMap reached_;
  std::vector<Limit> limits_;
};

}  // namespace tdsl::lowering
