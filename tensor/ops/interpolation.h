// The weight of a sample at some distance from the place that is wanted.
#pragma once

#include "tensor/ops/support.h"

namespace tdsl::ops {

inline Value linear_weight(Value distance) { return max(1 - abs(distance), 0); }

/// Keys' cubic, whose slope at a distance of 1 is `a`.
inline Value cubic_weight(Value distance, double a) {
  const Value d = abs(distance);
  return select(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, select(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

}  // namespace tdsl::ops
