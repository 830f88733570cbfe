#include "driver/quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tdsl::driver::quantization {
namespace {

constexpr int kDroppedBits = 16;
constexpr double kTop = 255;
/// Each end of the range is tried at this many places, each this much nearer to zero.
constexpr int kTrials = 32;
constexpr double kShrinking = 0.94;

struct Bin {
  double value;
  double count;
};

double error_of(const Grid& grid, const std::vector<Bin>& bins) {
  const double low = -grid.zero * double{grid.scale};
  const double high = (kTop - grid.zero) * grid.scale;
  double error = 0;
  for (const auto& [value, count] : bins) {
    const double clipped = value - std::clamp(value, low, high);
    const double rounded = std::abs(value) < grid.scale / 2 ? value : grid.scale / std::sqrt(12.0);
    error += count * std::max(clipped * clipped, rounded * rounded);
  }
  return error;
}

}  // namespace

void Histogram::add(const Array& values) {
  for (int64_t i = 0; i < values.size(); ++i) ++counts_[values.data<uint32_t>()[i] >> kDroppedBits];
}

std::optional<Grid> Histogram::best_grid() const {
  std::vector<Bin> bins;
  double low = 0;
  double high = 0;
  for (uint32_t bin = 0; bin < counts_.size(); ++bin) {
    const double value = std::bit_cast<float>((bin << kDroppedBits) | (1U << (kDroppedBits - 1)));
    if (counts_[bin] == 0 || std::abs(value) < 0x1p-100) continue;
    if (!std::isfinite(value)) return {};
    bins.push_back({value, static_cast<double>(counts_[bin])});
    low = std::min(low, value);
    high = std::max(high, value);
  }
  std::optional<Grid> best;
  double least = HUGE_VAL;
  for (int down = 0; !bins.empty() && down < (low < 0 ? kTrials : 1); ++down) {
    for (int up = 0; up < (high > 0 ? kTrials : 1); ++up) {
      const double below = -low * std::pow(kShrinking, down);
      const double scale = (high * std::pow(kShrinking, up) + below) / kTop;
      const Grid grid{static_cast<float>(scale), static_cast<int>(std::lround(below / scale))};
      const double error = error_of(grid, bins);
      if (error >= least) continue;
      least = error;
      best = grid;
    }
  }
  return best;
}

}  // namespace tdsl::driver::quantization
