// Operations on constants.
#pragma once

#include "tdsl/array.h"
#include "tensor/ir/expr.h"

namespace tdsl::ir {

/// The value of a unary or binary operation whose operands are constants; null for anything else.
Expr fold_constants(Expr e);

/// The constant that element `index` of an array holds.
Expr constant_at(const Array& array, int64_t index);

/// The value that leaves any other as it is under a reducer. For the arg reducers, that of the value compared.
Expr identity_of(Reducer reducer, DType type);
/// One step of a reducer that is not an arg reducer.
Expr combine(Reducer reducer, Expr a, Expr b);

}  // namespace tdsl::ir
