#include "tensor/target/core.h"

#include <algorithm>
#include <ranges>

namespace tdsl {
namespace {

/// A microcontroller reaches all of its memory alike.
constexpr double kAll = 1 << 21;

// The rates of Zen 3 and Zen 4 are fitted to timed kernels. The others follow from their makers' figures, with
// bandwidths that are estimates. So are their leads, apart from that of Sapphire Rapids.
// clang-format off
constexpr Core kCores[] = {
    //                                                              unit  a cycle starts       dots a cycle           caches, KiB         bytes a cycle
    //                                                              bytes fma  load any  lat.  i16   i8   bf16  tile  L1   L2    L3       L2  L3  memory lead  barrier
    {"Zen 5",           "znver5",                                   64,   2,   2,   6,   4,    2,    2,   2,    0,    48,  1024, 32768,   48, 28, 7,     0,    2500},
    {"Zen 4",           "znver4",                                   32,   2,   2,   5,   4,    2,    2,   2,    0,    32,  1024, 32768,   25, 28, 7,     0,    2500},
    {"Zen 3",           "znver",                                    32,   2,   2,   4,   4,    2,    2,   0,    0,    32,  512,  32768,   25, 28, 6.25,  0,    2500},
    {"Sapphire Rapids", "sapphirerapids emeraldrapids graniterapids", 64, 2,   2,   5,   4,    2,    2,   0.5,  16,   48,  2048, 32768,   40, 8,  4,     6144, 4000},
    {"Ice Lake server", "icelake-server",                           64,   2,   2,   4,   4,    2,    2,   0,    0,    48,  1280, 32768,   40, 8,  4,     6144, 4000},
    {"Skylake server",  "skylake-avx512 skx cascadelake cooperlake x86-64-v4", 64, 2, 2, 4, 4, 1.5,  2,   1,    0,    32,  1024, 32768,   40, 8,  4,     768,  4000},
    {"Tiger Lake",      "tigerlake",                                32,   2,   2,   4,   4,    2,    2,   0,    0,    48,  1280, 12288,   32, 16, 6,     768,  2500},
    {"Ice Lake",        "icelake rocketlake",                       32,   2,   2,   4,   4,    2,    2,   0,    0,    48,  512,  8192,    32, 16, 6,     768,  2500},
    {"Alder Lake",      "alderlake",                                32,   2,   3,   5,   4,    2,    2,   0,    0,    48,  1280, 24576,   32, 16, 6,     768,  2500},
    {"Raptor Lake",     "raptorlake meteorlake arrowlake lunarlake", 32,  2,   3,   5,   4,    2,    2,   0,    0,    48,  2048, 24576,   32, 16, 6,     768,  2500},
    {"Skylake",         "skylake",                                  32,   2,   2,   4,   4,    1.5,  2,   0,    0,    32,  256,  8192,    25, 16, 6,     768,  2500},
    {"Neoverse V",      "neoverse-v neoverse-512 grace cortex-x",   16,   4,   3,   8,   4,    0,    4,   4,    0,    64,  1024, 32768,   32, 12, 8,     768,  3000},
    {"Neoverse N",      "neoverse cobalt",                          16,   2,   2,   4,   4,    0,    2,   2,    0,    64,  1024, 32768,   24, 10, 6,     768,  3000},
    {"Ampere",          "ampere",                                   16,   2,   2,   4,   5,    0,    2,   1,    0,    64,  2048, 32768,   24, 8,  5,     768,  3000},
    {"Apple",           "apple",                                    16,   4,   3,   8,   4,    0,    4,   1,    0,    128, 2048, 12288,   28, 20, 16,    768,  2500},
    {"Cortex-A7x",      "cortex-a76 cortex-a77 cortex-a78 cortex-a71 cortex-a720", 16, 2, 2, 4, 4, 0, 2,  2,    0,    64,  512,  2048,    20, 10, 4,     768,  2500},
    {"Cortex-A5x",      "cortex-a5 cortex-a3",                      16,   1,   0.5, 2,   4,    0,    1,   1,    0,    32,  128,  1024,    8,  5,  2,     768,  2000},
    {"Cortex-M",        "cortex-m",                                 4,    0.5, 0.7, 1,   3,    0.5,  0.3, 0,    0,    kAll, kAll, kAll,   64, 64, 64,    0,    2000},
    {"RV32",            "generic-rv32 rocket-rv32 sifive-e syntacore", 4, 0.5, 1,   1,   3,    0.5,  0,   0,    0,    kAll, kAll, kAll,   64, 64, 64,    0,    2000},
    {"other",           "",                                         32,   2,   2,   4,   4,    2,    2,   1,    0,    32,  256,  32768,   25, 28, 6.25,  768,  2500},
};
// clang-format on

}  // namespace

std::span<const Core> cores() { return kCores; }

const Core& core_of(std::string_view cpu) {
  const auto starts = [&](auto prefix) { return cpu.starts_with(std::string_view(prefix.begin(), prefix.end())); };
  const auto* found = std::ranges::find_if(
      kCores, [&](const Core& core) { return std::ranges::any_of(std::views::split(core.cpus, ' '), starts); });
  return found == std::end(kCores) ? cores().back() : *found;
}

}  // namespace tdsl
