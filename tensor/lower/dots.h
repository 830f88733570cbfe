// From a dot product of elements to one of words.
#pragma once

#include "tensor/ir/expr.h"

namespace tdsl::lowering {

/// The word that holds a lowered `element` at each step of `axis`, the first in its low bits. Neighbours in memory are
/// one load; any others are put together with shifts. `lane` is the variable of the vectorized loop, or null.
ir::Expr word_of(ir::Expr element, ir::Expr axis, ir::Expr lane);

/// The buffer that a load reads, whether as its own elements or as words.
ir::Expr buffer_of(ir::Expr load);

}  // namespace tdsl::lowering
