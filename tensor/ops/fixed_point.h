// Arithmetic in fixed point, to the bit as TFLite Micro has it.
#pragma once

#include "tensor/ops/operator.h"

namespace tdsl::ops {

Value rescale(Numeric x, Numeric multiplier, Numeric shift, int64_t zero, std::optional<int64_t> low,
              std::optional<int64_t> high);
Value fixed_sigmoid(Numeric x, std::string_view form);
Value fixed_tanh(Numeric x, std::string_view form);
Value fixed_softmax(Numeric x, int64_t multiplier, int64_t shift, DType type);
Value fixed_log_softmax(Numeric x, int64_t multiplier, int64_t shift);
Value fixed_divide(Numeric a, Numeric b, int64_t multiplier, int64_t shift);

}  // namespace tdsl::ops
