#include "tensor/target/cost.h"

#include <algorithm>
#include <cmath>

namespace tdsl {
namespace {

constexpr double kCyclesPerLoop = 7;
constexpr double kCyclesPerRestart = 2;
/// Of two stretches with one bound, that with less to do besides gets nearer to it. So much of each is added.
constexpr double kAccessesShown = 0.05;
constexpr double kStreamingShown = 0.065;
/// Of the second cache, what one working set can count on.
constexpr double kUsableShare = 0.75;

double cycles_per_byte(double working_set, const Core& core) {
  if (working_set <= core.l1_bytes()) return 0;
  if (working_set <= core.l2_bytes() * kUsableShare) return kExposed / core.l2_rate;
  // The last cache is shared with other cores and other programs, so it fades into memory.
  return std::lerp(1 / core.l3_rate, 1 / core.memory_rate, std::min(working_set / core.l3_bytes(), 1.0));
}

}  // namespace

double cycles(const Work& work, const Core& core) {
  const double turns = std::max(work.vector_bytes / core.unit_bytes, 1);
  const double accessing = work.accesses * turns / core.load_rate;
  const double streaming = work.streamed / core.l2_rate;
  const double busy = std::max({work.arithmetic * turns / core.arithmetic_rate, accessing,
                                (work.arithmetic + work.accesses + work.additions) / core.issue_rate, streaming}) +
                      accessing * kAccessesShown + streaming * kStreamingShown;
  return std::max({busy, work.dependent * core.latency, work.moved * cycles_per_byte(work.working_set, core)}) +
         work.loops * kCyclesPerLoop + work.restarts * kCyclesPerRestart + work.barriers * core.barrier;
}

double balance(double count, int threads) { return count / (std::ceil(count / threads) * threads); }

}  // namespace tdsl
