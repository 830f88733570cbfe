// The products that plain and quantised operators share.
#pragma once

#include "tensor/ops/window.h"

namespace tdsl::ops {

/// NumPy's `matmul`, with the factors cast to `accumulator` if one is given.
Value matrix_product(Value a, Value b, bool transpose_a, bool transpose_b, std::optional<DType> accumulator = {});

/// The correlation of `x` with `w`, which is [out, in / groups, kernel...], likewise.
Value convolve(Value x, Value w, const WindowOptions& options, int64_t groups, const Layout& layout,
               std::optional<DType> accumulator = {});

/// `y` with `bias`, unless that is `none`, added to each channel.
Value add_bias(Value y, Value bias, const Layout& layout);

inline Value multiply(Value a, Value b, std::optional<DType> accumulator) {
  return accumulator ? cast(*accumulator, a) * cast(*accumulator, b) : a * b;
}

}  // namespace tdsl::ops
