// From a dot product of elements to one of words.
#pragma once

#include "tensor/ir/expr.h"
#include "tensor/target/target.h"

namespace tdsl::lowering {

/// `e` at one step of a dot product's axis.
ir::Expr at_step(ir::Expr e, ir::Expr axis, int64_t step);

/// The word that holds a lowered `element` at each step of `axis`, the first in its low bits. Neighbours in memory are
/// one load; any others are put together with shifts. `lane` is the variable of the vectorized loop, or null.
ir::Expr word_of(ir::Expr element, ir::Expr axis, ir::Expr lane);

/// The buffer that a load reads, whether as its own elements or as words.
ir::Expr buffer_of(ir::Expr load);

/// `e` with the terms of each `Dot` in the order that the target takes them, so that constants are packed in it.
ir::Expr with_terms_in_order(ir::Expr e, const Target& target);

/// What a `Dot` comes to, from its lowered factors.
ir::Expr lowered_dot(ir::Expr dot, ir::Expr left, ir::Expr right, ir::Expr lane, const Target& target);
/// The same for one sum, by a microcontroller's instructions; null if none serves.
ir::Expr scalar_dot(ir::Expr dot, ir::Expr left, ir::Expr right, const Target& target);

}  // namespace tdsl::lowering
