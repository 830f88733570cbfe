// The algorithm `flash`: attention by blocks of keys, with a running maximum.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// Gives each block of keys a softmax of its own, without the division, and merges the blocks. Where a condition on
/// positions hides every key before or after some point, the merge starts or stops there.
///
///   sum[j](softmax(s)[i, j] * v[j, d])   becomes
///   max[i, b] = max[k](s[i, 256 * b + k]);   exp[i, b, k] = exp(s[i, 256 * b + k] - max[i, b])
///   sum[i, b] = sum[k](exp[i, b, k]);        values[i, b, d] = sum[k](exp[i, b, k] * v[256 * b + k, d])
///   attend[b](max[i, b], sum[i, b], values[i, b, d])
///
/// Only once those tensors and `s` are computed inside the loop over `b` is memory saved, or a block skipped.
std::optional<ir::Exprs> attend_by_blocks(const Definition& definition);

struct AttentionSize {
  ir::Expr queries;
  ir::Expr keys;
  /// Some blocks may be hidden.
  bool skips;
  /// Data says how many keys are in use, which may be few of them.
  bool is_cached;
};
/// None if the algorithm does not apply.
std::optional<AttentionSize> attention_size(const Definition& definition);

}  // namespace tdsl::rewrite
