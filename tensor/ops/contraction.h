// The products that plain and quantised operators share.
#pragma once

#include "tensor/ops/window.h"

namespace tdsl::ops {

/// NumPy's `matmul`, with the factors cast to `accumulator` if one is given.
Value matrix_product(Value a, Value b, bool transpose_a, bool transpose_b, std::optional<DType> accumulator = {});

/// The correlation of `x` with `w`, which is [out, in / groups, kernel...], likewise.
Value convolve(Value x, Value w, const WindowOptions& options, int64_t groups, const Layout& layout,
               std::optional<DType> accumulator = {});

/// `y` with `bias`, unless that is `none`, added to each channel. A bias of half floats is added in `f32`.
Value add_bias(Value y, Value bias, const Layout& layout);

/// The sum over `axes` of `a * b`: in `accumulator` if one is given, else in their type and rounded once.
inline Value sum_of_products(Value axes, Value a, Value b, std::optional<DType> accumulator = {}) {
  if (accumulator) return sum_over(axes, cast(*accumulator, a) * cast(*accumulator, b));
  return narrowed(wrapping_sum(axes, widened(a) * widened(b)), a);
}

}  // namespace tdsl::ops
