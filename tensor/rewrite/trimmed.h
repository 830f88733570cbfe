// The algorithm `trimmed`: a convolution without the products that fall in its padding.
#pragma once

#include "tensor/rewrite/algorithm.h"
#include "tensor/rewrite/sizes.h"

namespace tdsl::rewrite {

/// Gives each tap of the window a product of its own, over just the positions at which it meets the input, and adds
/// those up.
///
///   sum[c, k: 2](pad(x)[c, p + 8 * k] * w[c, k])
///   becomes   (p >= 8 ? t0[p - 8] : 0) + t1[p],   where t0[q: N - 8] = sum[c](x[c, q] * w[c, 0]), and so on
std::optional<ir::Exprs> trim_taps(const Definition& definition);

/// About how long it takes; none if it does not apply.
std::optional<double> trimmed_cycles(const Definition& definition, const Sizes& sizes);

}  // namespace tdsl::rewrite
