// Tiles for a microcontroller, whose integers and pointers share a few general registers.
#pragma once

#include "tensor/schedule/auto/tiling.h"

namespace tdsl::schedule {

/// Sums of floats have registers of their own, and are tiled as on any other core.
bool suits_scalar_tiles(const Sketch& sketch, const Target& target);

/// As `tilings_of`, for a sketch that is merged. Their cycles are a count of instructions.
std::vector<Tiling> scalar_tilings(const Sketch& sketch, const Target& target, size_t most);

}  // namespace tdsl::schedule
