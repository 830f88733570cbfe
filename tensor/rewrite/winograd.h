// Winograd's minimal filtering: a correlation as transforms of tiles of its input, a smaller contraction for each
// point of a tile, and a transform back.
#pragma once

#include "tdsl/function_ref.h"
#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// It applies to a sum of `x[.., p + k, ..] * w[.., k, ..]` with one or two such windows, of 2 to 5 taps. Each
/// transform gives `tile` results along a window.
std::optional<ir::Exprs> winograd(const Definition& definition, int tile);

/// About how long it takes, as a share of the time that the direct sum does. `value` estimates extents.
std::optional<double> winograd_share(const Definition& definition, int tile, FunctionRef<double(ir::Expr)> value,
                                     int lanes);

}  // namespace tdsl::rewrite
