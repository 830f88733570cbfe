// The algorithms `online` and `welford`. Each finds two statistics of a row, of which the second needs the first, and
// takes both in one pass over the row. That is more arithmetic, and pays where a row outgrows the caches.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// A maximum and a sum of exponentials, as in a softmax. The sum is rescaled whenever the maximum rises.
///
///   m = max[k](x[k]);  s = sum[k](exp(x[k] - m))   becomes   m, s = max[k](x[k]), sum_exp[k](x[k], 1)
std::optional<ir::Exprs> softmax_online(const Definition& definition);

/// A sum and a sum of squared deviations from the mean, as in a variance, by Welford's updates and Chan's merges.
///
///   t = sum[k: N](x[k]);  s = sum[k](square(x[k] - t / N))   becomes   t, s = sum[k](x[k]), squares[k](1, x[k], 0)
std::optional<ir::Exprs> variance_by_welford(const Definition& definition);

/// The bytes in a row, for each of the two; null if it does not apply.
ir::Expr softmax_row_bytes(const Definition& definition);
ir::Expr variance_row_bytes(const Definition& definition);

}  // namespace tdsl::rewrite
