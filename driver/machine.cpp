#include "driver/machine.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/function_ref.h"

namespace tdsl::driver {
namespace {

using Vector4 [[gnu::vector_size(16)]] = float;

/// Independent chains enough to hide the latency of two pipelines, and few enough to stay in 16 registers.
constexpr int kChains = 12;
constexpr int kRounds = 8;
constexpr int64_t kSteps = 500'000;
constexpr int64_t kLeastRead = int64_t{32} << 20;
constexpr int64_t kLargestBuffer = int64_t{256} << 20;
/// A multiple of the bytes that one step of `read_all` takes.
constexpr int64_t kBlock = int64_t{kChains} * 64;

template <class Vector>
[[gnu::always_inline]] inline void keep(const std::array<Vector, kChains>& chains) {
  Vector total{};
  for (const Vector& chain : chains) total += chain;
  [[maybe_unused]] const volatile float kept = total[0];
}

/// Returns the number of operations done.
template <class Vector>
[[gnu::always_inline]] inline double multiply_add() {
  const volatile float seed = 0.5F;
  const Vector factor = Vector{} + seed;
  std::array<Vector, kChains> chains;
  for (Vector& chain : chains) chain = Vector{} + seed;
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + factor;
  }
  keep(chains);
  constexpr size_t kLanes = sizeof(Vector) / sizeof(float);
  return 2.0 * kSteps * kChains * kLanes;
}

template <class Vector>
[[gnu::always_inline]] inline void read_all(const std::byte* bytes, int64_t size) {
  std::array<Vector, kChains> chains{};
  for (const std::byte* at = bytes; at < bytes + size; at += sizeof(chains)) {
#pragma GCC unroll 12
    for (int i = 0; i < kChains; ++i) {
      Vector loaded;
      std::memcpy(&loaded, at + i * sizeof(Vector), sizeof(Vector));
      chains[i] += loaded;
    }
  }
  keep(chains);
}

struct Probes {
  double (*multiply_add)();
  void (*read_all)(const std::byte*, int64_t);
};

#if defined(__x86_64__)
using Vector8 [[gnu::vector_size(32)]] = float;
using Vector16 [[gnu::vector_size(64)]] = float;
[[gnu::target("avx2,fma")]] double multiply_add_8() { return multiply_add<Vector8>(); }
[[gnu::target("avx2,fma")]] void read_all_8(const std::byte* bytes, int64_t size) { read_all<Vector8>(bytes, size); }
[[gnu::target("avx512f")]] double multiply_add_16() { return multiply_add<Vector16>(); }
[[gnu::target("avx512f")]] void read_all_16(const std::byte* bytes, int64_t size) { read_all<Vector16>(bytes, size); }
#endif

Probes widest_probes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return {multiply_add_16, read_all_16};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {multiply_add_8, read_all_8};
#endif
  return {multiply_add<Vector4>, read_all<Vector4>};
}

/// The sum over threads of each one's best rate, while all run together. `work` returns how much it did.
double best_rate(int threads, FunctionRef<double(int thread)> work) {
  std::vector<double> rates(threads);
  std::barrier start(threads);
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      for (int round = 0; round < kRounds; ++round) {
        start.arrive_and_wait();
        const auto began = std::chrono::steady_clock::now();
        const double done = work(thread);
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
        rates[thread] = std::max(rates[thread], done / elapsed.count());
      }
    });
  }
  workers.clear();
  double total = 0;
  for (const double rate : rates) total += rate;
  return total;
}

}  // namespace

double measure_peak_flops(int threads) {
  return best_rate(threads, [probes = widest_probes()](int) { return probes.multiply_add(); });
}

int integer_products_per_lane() {
#if defined(__x86_64__)
  constexpr unsigned kAvxVnni = 1U << 4;
  unsigned extensions = 0;
  std::array<unsigned, 3> unused{};
  constexpr unsigned kAmxInt8 = 1U << 25;
  __get_cpuid_count(7, 0, unused.data(), &unused[1], &unused[2], &extensions);
  // Its unit makes sixteen vectors of sums in the time of two multiply-adds.
  if ((extensions & kAmxInt8) != 0) return 32;
  __get_cpuid_count(7, 1, &extensions, unused.data(), &unused[1], &unused[2]);
  return __builtin_cpu_supports("avx512vnni") || (extensions & kAvxVnni) != 0 ? 4 : 2;
#else
  return 4;
#endif
}

double measure_bandwidth(int threads, int64_t bytes) {
  const int64_t share = std::max(std::min(bytes, kLargestBuffer) / threads / kBlock, int64_t{8}) * kBlock;
  const Array buffer(u8, {share * threads});
  std::memset(buffer.data(), 0x3c, buffer.byte_size());  // Pages that were never written would all be one.
  return best_rate(threads, [&, probes = widest_probes()](int thread) {
    int64_t done = 0;
    for (; done < kLeastRead; done += share) probes.read_all(buffer.data() + thread * share, share);
    return static_cast<double>(done);
  });
}

}  // namespace tdsl::driver
