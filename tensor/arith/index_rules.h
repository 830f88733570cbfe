// The simplifier's rules for `i64` scalars. Each takes a node whose operands are already simplified.
#pragma once

#include "tensor/ir/expr.h"

namespace tdsl::ir {

Expr simplify_sum(Expr e);
Expr simplify_quotient(Expr e);
Expr simplify_remainder(Expr e);
Expr simplify_extremum(Expr e);
Expr simplify_comparison(Expr e);

}  // namespace tdsl::ir
