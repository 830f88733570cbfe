// What keeps Winograd's algorithm right. It mixes all the inputs of a tile, so its error follows the largest of them,
// even in a result whose own window holds only small ones, and it spreads NaN and infinity over the tile. So
// magnitudes are watched, and a tile whose range is too wide is summed directly.
#pragma once

#include "tensor/rewrite/correlation.h"

namespace tdsl::rewrite {

/// `result`, the correlation by tiles of `tile` along each window, in the tiles that pass; the direct sum in the
/// others.
///
/// A tile passes if the magnitudes in each of its windows add up to some times the largest in the tile. How many times
/// follows from the weights: more if a few of them carry a filter, and infinitely many if one is not finite.
///
/// Null if the definition `may_decline`, and its weights are so uneven that ordinary data would not pass.
ir::Expr with_fallback(const Definition& definition, const Correlation& correlation, int tile, ir::Expr result);

}  // namespace tdsl::rewrite
