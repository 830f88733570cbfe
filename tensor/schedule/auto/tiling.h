// Which loops of a stage fill the registers.
#pragma once

#include "tensor/schedule/auto/sketch.h"

namespace tdsl::schedule {

struct Tiling {
  /// The loop across the lanes, or -1; how many lanes; and how many vectors of them the tile holds.
  int vector = -1;
  int lanes = 1;
  int vectors = 1;
  /// That loop is a reduction's.
  bool sums_lanes = false;
  /// A second, output loop that is unrolled, or -1, and by how much.
  int row = -1;
  int rows = 1;
  /// The loops that are unrolled whole.
  LoopSet unrolled = 0;
  /// The reduction loops, outermost first.
  std::vector<int> reductions = {};
  /// The innermost of them is unrolled by this. In a small tile each step has accumulators of its own.
  int chains = 1;
  /// Or it is unrolled whole, and a window through which neighbouring rows read the same vectors; else -1.
  int window = -1;
  /// The window runs inside the rows.
  bool slides = false;
  /// If the matrix unit takes the tile, the steps of the innermost reduction loop that it takes at once; else 0.
  int matrix_words = 0;
  /// Accesses whose tensor is copied, at run time, into the order in which the tile reads it.
  std::vector<int> packed = {};
  /// For one run of the sketch's loops, with everything in the nearest caches.
  double cycles = 0;

  /// How much of a loop one tile covers.
  double step(int loop) const { return loop == vector ? lanes * vectors : loop == row ? rows : 1; }
};

/// The best few, best first. There is at least one. It first merges the sketch's loops.
std::vector<Tiling> tilings_of(Sketch& sketch, const Target& target, size_t most = 1);

}  // namespace tdsl::schedule
