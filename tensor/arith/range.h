// Constant bounds. Dimensions are unbounded, but arithmetic on them is taken not to wrap while its coefficients are
// modest: the tensors that they measure fit in memory.
#pragma once

#include "tensor/ir/expr.h"

namespace tdsl::ir {

/// Of an integer or `boolean` expression; of a vector, over all its lanes.
Range range_of(Expr e);

}  // namespace tdsl::ir
