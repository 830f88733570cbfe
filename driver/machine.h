// What this machine can do at best, measured now.
#pragma once

#include <cstdint>

namespace tdsl::driver {

/// f32 operations a second, a multiply-add counting as two.
double measure_peak_flops(int threads);

/// The CPU's best integer product issues as often as a multiply-add, with this many products where that has one.
int integer_products_per_lane();

/// Bytes read a second, when `bytes` are read again and again: so from whichever cache holds that many.
double measure_bandwidth(int threads, int64_t bytes);

}  // namespace tdsl::driver
