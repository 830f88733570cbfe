// Half floats. Each operation on them is done in f32 and rounded, and a cast to one goes through f32.
#pragma once

#include <cstdint>

#include "tdsl/dtype.h"

namespace tdsl::ir {

/// `type` is f16 or bf16. Rounds to nearest, ties to even.
uint16_t half_bits(DType type, float value);
float half_value(DType type, uint16_t bits);

}  // namespace tdsl::ir
