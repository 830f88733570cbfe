// The fast Fourier transform, of any length.
#pragma once

#include "tensor/ops/support.h"

namespace tdsl::ops {

/// The transform of each row of `f64[rows, 2, length]`, whose middle axis holds real and imaginary parts. The inverse
/// is not scaled. It takes O(n log n) steps, also for a prime length or one that is only known at run time.
Value fourier_transform(Value signals, bool inverse);

}  // namespace tdsl::ops
