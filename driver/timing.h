// Timing a call.
#pragma once

#include <chrono>

#include "driver/rehearsal.h"

namespace tdsl::driver {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Seconds for one call.
struct Timing {
  double least;
  double median;
  int64_t runs;
};

/// Runs it for about `budget` seconds, and a few times at least. Where a state leads to a failure, as a full cache
/// does, it starts again from the first.
Timing time_calls(const Rehearsal& rehearsal, double budget);

}  // namespace tdsl::driver
