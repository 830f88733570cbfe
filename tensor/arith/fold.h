// Operations on constants.
#pragma once

#include "tdsl/array.h"
#include "tensor/ir/expr.h"

namespace tdsl::ir {

/// The value of a unary or binary operation whose operands are constants; null for anything else.
Expr fold_constants(Expr e);

/// The constant that element `index` of an array holds.
Expr constant_at(const Array& array, int64_t index);

}  // namespace tdsl::ir
