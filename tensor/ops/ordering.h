// Putting the rows of a tensor in order: along its last axis.
#pragma once

#include "tensor/ops/support.h"

namespace tdsl::ops {

/// The most items in a row that is sorted by value, so that a place and a key fit in one `i64`.
inline constexpr int64_t kLongestRow = (int64_t{1} << 31) - 2;

/// Whether, in a row, one item comes strictly before another.
using Precedes = FunctionRef<Value(const Values& row, Value first, Value second)>;

/// NaN comes after every number.
Value is_less(Value a, Value b);

/// For each row of `shape`, the places of its items in order. `precedes` is given places. It is stable.
Value sorted_places(const Values& shape, Precedes precedes);

/// For each row of `x`, the places of its `count` first values in a stable order. The row must have that many.
Value leading_places(Value x, Value count, bool descending);

}  // namespace tdsl::ops
