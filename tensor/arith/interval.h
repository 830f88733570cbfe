// Symbolic bounds on an index while some variables vary and the others stand still.
#pragma once

#include <unordered_map>

#include "tensor/ir/expr.h"

namespace tdsl::ir {

/// Both ends are included. A null end is unbounded.
struct Interval {
  Expr lo;
  Expr hi;
};

using Intervals = std::unordered_map<Expr, Interval>;

/// Bounds on an `i64` expression, which use none of the variables in `varying`, and data only through `Extent`. An
/// index variable that maps to no bounds varies over its own range.
Interval interval_of(Expr e, const Intervals& varying);

/// An interval that holds both.
Interval hull(const Interval& a, const Interval& b);

}  // namespace tdsl::ir
