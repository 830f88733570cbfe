// The loops around a tile: their order, and their blocks for the caches and the threads.
#pragma once

#include "tensor/schedule/auto/tiling.h"
#include "tensor/schedule/auto/writer.h"

namespace tdsl::schedule {

/// A stage whose tile has been split off.
struct TiledStage {
  const Sketch& sketch;
  const Tiling& tiling;
  /// What the tile leaves of each loop of the sketch.
  Runs rests;
  /// Those of them that reduce, outermost first.
  Runs terms;
  int threads;
};

struct LoopOrder {
  /// Outermost first: the loops around the tile, and then its reduction loops.
  Runs outer;
  Runs terms;
  /// How many of the leading loops run over parts of the reduction, for threads to share.
  size_t shared_terms = 0;
  LoopId pack_at = kNoLoop;
  Staging prefetch = {};
};

/// Splits loops into blocks through `writer`, and leaves the reordering to the caller.
LoopOrder order_loops(Plan& plan, const Writer& writer, const TiledStage& stage);

/// The largest operand of the terms that has, or has not, a vector of its own; null if there is none.
const Access* operand_of(const Sketch& sketch, const Tiling& tiling, bool is_vector);
/// Whether an operand that touches so many bytes comes from far away, as it lies.
bool is_streamed(const Access& access, double bytes, const Tiling& tiling, const Target& target);

}  // namespace tdsl::schedule
