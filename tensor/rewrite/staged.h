// The algorithm `staged`.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// Inside an expression, a reduction of no more terms is lowered to straight-line code, and needs no loops.
inline constexpr int kFewTerms = 25;

std::optional<ir::Exprs> stage_reductions(const Definition& definition);

}  // namespace tdsl::rewrite
