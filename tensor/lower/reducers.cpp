#include "tensor/lower/reducers.h"

#include "tensor/arith/fold.h"

namespace tdsl::lowering {

using ir::Expr;
using ir::Exprs;
using ir::Reducer;

Exprs empty_state(Reducer reducer, DType type) { return state_of(reducer, ir::identity_of(reducer, type), INT64_MAX); }

Exprs state_of(Reducer reducer, Expr term, Expr position) {
  return reducer >= Reducer::ArgMax ? Exprs{term, position} : Exprs{term};
}

Exprs merge(Reducer reducer, const Exprs& a, const Exprs& b) {
  if (reducer < Reducer::ArgMax) return {ir::combine(reducer, a[0], b[0])};
  const bool wants_max = reducer == Reducer::ArgMax;
  Expr beats = wants_max ? lt(a[0], b[0]) : lt(b[0], a[0]);
  Expr ties = eq(a[0], b[0]);
  if (is_float(a[0].dtype())) {
    beats = either(beats, both(ne(b[0], b[0]), eq(a[0], a[0])));
    ties = either(ties, both(ne(b[0], b[0]), ne(a[0], a[0])));
  }
  const Expr position = select(either(beats, both(ties, lt(b[1], a[1]))), b[1], a[1]);
  return {wants_max ? max(a[0], b[0]) : min(a[0], b[0]), position};
}

}  // namespace tdsl::lowering
