// How long a tile, and the traffic around it, take.
#pragma once

#include "tensor/schedule/auto/tiling.h"

namespace tdsl::schedule {

/// Of reading weights again, most is hidden behind the arithmetic.
inline constexpr double kExposed = 0.25;

/// Decides `packed`, and fills in `cycles`.
void estimate_cycles(Tiling& tiling, const Sketch& sketch, const Target& target);

/// What it costs to bring a byte in, or to write one, when so many bytes pass between one use of it and the next.
double cycles_per_byte(double working_set, const Target& target);

/// The share of the time that `threads` are busy, when `count` equal tasks are dealt out to them.
double balance(double count, int threads);
inline constexpr double kGoodBalance = 0.9;

}  // namespace tdsl::schedule
