// Timing a call.
#pragma once

#include <chrono>

#include "tdsl/module.h"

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

/// Runs it for about `budget` seconds, and a few times at least.
Timing time_calls(const Call& call, double budget);

}  // namespace tdsl::driver
