// The work of a tile, for the cost function.
#pragma once

#include "tensor/schedule/auto/tiling.h"
#include "tensor/target/cost.h"

namespace tdsl::schedule {

/// Decides `packed`, and fills in `cycles`.
void estimate_cycles(Tiling& tiling, const Sketch& sketch, const Target& target);

}  // namespace tdsl::schedule
