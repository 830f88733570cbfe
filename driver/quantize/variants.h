// The programs that are made from a network: the quantised one, and two that measure.
#pragma once

#include "driver/quantize/histogram.h"
#include "driver/quantize/weights.h"

namespace tdsl::driver::quantization {

/// What becomes of each layer's weights and of each activation. Those with nothing stay as they are.
struct Choices {
  std::vector<std::optional<NarrowWeights>> weights;
  std::vector<std::optional<Grid>> grids;
};

Program quantized(const Network& network, const Choices& choices);

struct Probed {
  /// Its def has further outputs. One is empty in a call that takes another arm of an `if`.
  Program program;
  /// The activation that each of them holds.
  std::vector<size_t> activations;
};
Probed probed(const Network& network);

struct Switched {
  /// Its def has further parameters: a `bool` for each activation, in one vector, that says whether those which it
  /// leads are rounded; and then the weights of some layers.
  Program program;
  /// Those layers. The others' weights are named only outside the def.
  std::vector<size_t> layers;
};
/// One build that can show what quantising any one layer does.
Switched switched(const Network& network, const Choices& choices);

}  // namespace tdsl::driver::quantization
