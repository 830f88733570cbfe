// The range of an activation, from the values that it takes on the samples.
#pragma once

#include <optional>
#include <vector>

#include "tdsl/array.h"

namespace tdsl::driver::quantization {

/// 256 levels: `(byte - zero) * scale`.
struct Grid {
  float scale;
  int zero;
};

/// A bin for each value of a float's top 16 bits, so one pass serves for values of any size.
class Histogram {
 public:
  /// Of `f32`.
  void add(const Array& values);
  /// The grid with the least squared error, of rounding and clipping together. None if no value but 0 was seen, or one
  /// was not finite.
  std::optional<Grid> best_grid() const;

 private:
  std::vector<int64_t> counts_ = std::vector<int64_t>(1 << 16);
};

}  // namespace tdsl::driver::quantization
