// The size that an open dimension is taken to have where `--typical` gives it none.
#pragma once

#include <unordered_map>

#include "tensor/value/def_node.h"

namespace tdsl::schedule {

/// Of a dimension that is as likely to be 1 as to fill a tile.
inline constexpr double kBatch = 2;

/// About 1000; but `kBatch` for the first axis of a network's input, 250 for an image's side, and more where strides
/// would leave little of it, as of a sound's samples.
std::unordered_map<ir::Expr, double> default_sizes(const DefNode& def);

/// The open dimensions that count the tokens which a call adds to a cache.
ir::Exprs token_counts(const DefNode& def);

}  // namespace tdsl::schedule
