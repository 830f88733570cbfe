// Products of integers whose scales change along the sum, a block at a time, as in a language model.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// Whether the definition multiplies a tensor that the program has marked `coarse` by weights that are stored as
/// `type`.
bool is_coarse_product(const Definition& definition, DType type);

enum class Codes : uint8_t { None, Packed, Bytes };
/// If it is a product of floats whose weights are scaled integers, how a dot product would have those stored.
Codes codes_in(const Definition& definition);

/// Rounds a `coarse` factor to bytes with a scale for each 32, if the weights are scaled integers.
///
///   sum[k](x[k] * w[k, j])   becomes   sum[k](f32(steps[k]) * scales[k / 32] * w[k, j])
std::optional<ir::Exprs> round_by_blocks(const Definition& definition);

/// Where both factors are scaled integers, multiplies those by a dot product and scales that. Lowering then sums the
/// integers of a block first. What is added to the weights of a block meets the sum of the other factor's.
///
///   sum[k](f32(a[k]) * s[k / 32] * (f32(c[k, j] - 8) * t[k / 32, j]))   becomes
///   sum[p]((f32(dot[d](c[4 p + d, j], a[4 p + d])) * s[p / 8] + totals[p / 8] / 8) * t[p / 8, j])
std::optional<ir::Exprs> use_dot_by_blocks(const Definition& definition, const ir::DotForm& form);

}  // namespace tdsl::rewrite
