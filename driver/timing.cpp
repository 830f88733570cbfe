#include "driver/timing.h"

#include <algorithm>

#include "tdsl/error.h"

namespace tdsl::driver {
namespace {

constexpr size_t kLeastSamples = 3;
/// A sample is this long at least, so that reading the clock does not count.
constexpr double kShortestSample = 20e-6;

}  // namespace

Timing time_calls(const Rehearsal& rehearsal, double budget) {
  const auto sample = [&](int64_t runs) {
    Clock::time_point start = Clock::now();
    for (int64_t run = 0; run < runs; ++run) {
      try {
        rehearsal.call().run();
      } catch (const Error&) {
        const Clock::time_point failure = Clock::now();
        if (!rehearsal.restart()) throw;
        start += Clock::now() - failure;
        rehearsal.call().run();
      }
    }
    return seconds_since(start);
  };
  sample(1);  // Starts the threads, and touches the memory.
  int64_t runs = 1;
  while (sample(runs) < kShortestSample) runs *= 2;

  std::vector<double> samples;
  for (const Clock::time_point start = Clock::now(); samples.size() < kLeastSamples || seconds_since(start) < budget;) {
    samples.push_back(sample(runs) / static_cast<double>(runs));
  }
  std::ranges::sort(samples);
  return {samples.front(), samples[samples.size() / 2], runs * std::ssize(samples)};
}

}  // namespace tdsl::driver
