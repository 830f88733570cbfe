// The one cost function. Each step of the automatic scheduler says what an option would do, and asks how long it takes.
#pragma once

#include "tensor/target/core.h"

namespace tdsl {

/// Of what is read from far away while the core has arithmetic to do, the share that it still waits for.
inline constexpr double kExposed = 0.25;

/// What a stretch of code does. The core overlaps all of it but the loops and the barriers.
struct Work {
  /// Instructions, and the width of their vectors.
  double arithmetic = 0;
  double accesses = 0;
  int vector_bytes = 0;
  /// Others that must be issued too, but go to units of their own.
  double additions = 0;
  /// The longest run of multiply-adds that each wait for the one before.
  double dependent = 0;
  /// The bytes that those accesses take from the second cache, in step with the arithmetic.
  double streamed = 0;
  /// Bytes that are brought in or written, and how many others pass between two uses of each.
  double moved = 0;
  double working_set = 0;
  /// Inner loops that start for the first time, and that start again with their registers in place.
  double loops = 0;
  double restarts = 0;
  double barriers = 0;
};

double cycles(const Work& work, const Core& core);

/// The share of the time that `threads` are busy, when `count` equal tasks are dealt out to them.
double balance(double count, int threads);
inline constexpr double kGoodBalance = 0.9;

}  // namespace tdsl
