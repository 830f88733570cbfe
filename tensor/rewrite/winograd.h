// Winograd's minimal filtering: a correlation as transforms of tiles of its input, a smaller contraction for each
// point of a tile, and a transform back.
#pragma once

#include "tensor/rewrite/algorithm.h"
#include "tensor/rewrite/sizes.h"

namespace tdsl::rewrite {

/// It applies to a sum of `x[.., p + k, ..] * w[.., k, ..]` with one or two such windows, of 2 to 5 taps. Each
/// transform gives `tile` results along a window.
std::optional<ir::Exprs> winograd(const Definition& definition, int tile);

/// About how long it takes; none if it does not apply, or could not gain.
std::optional<double> winograd_cycles(const Definition& definition, int tile, const Sizes& sizes);

}  // namespace tdsl::rewrite
