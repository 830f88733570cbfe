// The simplifier. It keeps the meaning of an expression for every value that its variables' ranges allow.
#pragma once

#include "tensor/ir/expr.h"

namespace tdsl::ir {

/// Folds constants and puts `i64` arithmetic in one normal form, so that equal extents come out as one node.
/// Floats are only changed where the result is the same to the bit.
Expr simplify(Expr e);
Exprs simplify(const Exprs& list);

inline Expr ceil_div(Expr a, Expr b) { return simplify((a + b - 1) / b); }
Expr product(const Exprs& factors);

}  // namespace tdsl::ir
