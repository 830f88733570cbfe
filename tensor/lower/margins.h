// What is left to compute of a tensor that others are stored in.
#pragma once

#include <vector>

#include "tensor/lower/loop_space.h"

namespace tdsl::lowering {

/// Boxes that do not overlap and that, with the stage's parts, cover it. Where the parts would cut it into too many,
/// some are left in, which is harmless: the stage then copies them onto themselves.
std::vector<std::vector<Span>> margins_of(const schedule::StageNode& stage);

}  // namespace tdsl::lowering
