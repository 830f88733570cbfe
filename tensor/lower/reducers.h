// Reducers as arithmetic. A state is one value, or for the arg reducers a value and its position.
#pragma once

#include "tensor/ir/expr.h"

namespace tdsl::lowering {

ir::Exprs empty_state(ir::Reducer reducer, DType type);
/// The state of one term, at `position`.
ir::Exprs state_of(ir::Reducer reducer, ir::Expr term, ir::Expr position);
/// Associative and commutative, rounding aside. The value of the result does not depend on either position.
ir::Exprs merge(ir::Reducer reducer, const ir::Exprs& a, const ir::Exprs& b);
inline ir::Expr result_of(const ir::Exprs& state) { return state.back(); }

}  // namespace tdsl::lowering
