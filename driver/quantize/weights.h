// Rounding a layer's weights to a narrower form.
#pragma once

#include "driver/quantize/layers.h"

namespace tdsl::driver::quantization {

struct NarrowWeights {
  /// "f16", "bf16", "int8" or "int4".
  std::string format;
  std::vector<NamedArray> arrays;
  /// It gives the weights, in their own type, from the arrays.
  Expr expression;
  /// What that gives.
  Array rounded;
};

/// None if the weights are no wider than `format`, or hold a number that it cannot. Weights that suit no blocks take
/// int8 in place of int4.
std::optional<NarrowWeights> narrowed(const Layer& layer, std::string_view format, NameSupply& names);

}  // namespace tdsl::driver::quantization
