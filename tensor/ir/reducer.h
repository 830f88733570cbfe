// Reducers as data. A reduction merges states, and a state is one value or a tuple of them. Its term is the state of
// one point, so that arg-max takes the tuple of a value and its position.
#pragma once

#include <optional>
#include <string_view>

#include "tensor/ir/expr.h"

namespace tdsl::ir {

struct ReducerDefinition {
  std::string_view name;
  /// The state of no terms, which leaves any other as it is. `type` is that of its first part.
  Exprs (*initial)(DType type);
  /// Associative and commutative, rounding aside. No part of the result uses a later part of `a` or `b`, so a state
  /// can be overwritten from its last part to its first.
  Exprs (*combine)(const Exprs& a, const Exprs& b);
  /// The reduction's value, from its last state.
  Expr (*finish)(const Exprs& state);
  /// Set if the state is one value, and this operation is all that `combine` does. Such reductions nest.
  std::optional<Op> operation = {};
};

/// The operands of a `Tuple`; else the term alone.
Exprs parts_of(Expr term);

// For a reducer whose state is one value.
inline Expr identity_of(Reducer reducer, DType type) { return reducer->initial(type)[0]; }
inline Expr combine(Reducer reducer, Expr a, Expr b) { return reducer->combine({a}, {b})[0]; }

}  // namespace tdsl::ir
