// The same elements under another shape.
#pragma once

#include "tensor/ops/support.h"

namespace tdsl::ops {

/// `x` under `shape`, which must hold as many elements. Axes are matched in the smallest groups whose extents have
/// equal products, so an index is only divided where axes are merged.
Value reshaped(Value x, const Values& shape);

/// The extent that completes `others` to as many elements as `shape` has. Common factors cancel, symbolic ones too.
Value missing_extent(const Values& shape, const Values& others);

}  // namespace tdsl::ops
