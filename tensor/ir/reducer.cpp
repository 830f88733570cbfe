// The language's reducers. Those that only an algorithm uses stand beside it.
#include "tensor/ir/reducer.h"

#include <cmath>

namespace tdsl::ir {
namespace {

Expr greatest(DType type) {
  if (is_float(type)) return real(type, INFINITY);
  return integer(type, is_signed(type) ? INT64_MAX >> (64 - 8 * size_of(type)) : -1);
}

Expr least(DType type) {
  if (is_float(type)) return real(type, -INFINITY);
  return integer(type, is_signed(type) ? -greatest(type).int_value() - 1 : 0);
}

Expr zero(DType type) { return integer(type, 0); }
Expr one(DType type) { return integer(type, 1); }
Expr last_part(const Exprs& state) { return state.back(); }

/// `kOnTruths` does the same to `boolean` values, and always evaluates both.
template <Op kOperation, Op kOnTruths, Expr (*kIdentity)(DType)>
constexpr ReducerDefinition by_operation(std::string_view name) {
  return {name, [](DType type) { return Exprs{kIdentity(type)}; },
          [](const Exprs& a, const Exprs& b) {
            return Exprs{binary(a[0].dtype() == boolean ? kOnTruths : kOperation, a[0], b[0])};
          },
          last_part, kOperation};
}

/// Over a value and its position. NaN beats every number, and of equals the first wins.
template <bool kGreatest>
constexpr ReducerDefinition by_position(std::string_view name) {
  return {name, [](DType type) { return Exprs{kGreatest ? least(type) : greatest(type), greatest(i64)}; },
          [](const Exprs& a, const Exprs& b) {
            Expr beats = kGreatest ? lt(a[0], b[0]) : lt(b[0], a[0]);
            Expr ties = eq(a[0], b[0]);
            if (is_float(a[0].dtype())) {
              beats = either(beats, both(ne(b[0], b[0]), eq(a[0], a[0])));
              ties = either(ties, both(ne(b[0], b[0]), ne(a[0], a[0])));
            }
            const Expr position = select(either(beats, both(ties, lt(b[1], a[1]))), b[1], a[1]);
            return Exprs{kGreatest ? max(a[0], b[0]) : min(a[0], b[0]), position};
          },
          last_part};
}

constexpr ReducerDefinition kSum = by_operation<Op::Add, Op::BitOr, zero>("sum");
constexpr ReducerDefinition kProd = by_operation<Op::Mul, Op::BitAnd, one>("prod");
constexpr ReducerDefinition kMax = by_operation<Op::Max, Op::BitOr, least>("max");
constexpr ReducerDefinition kMin = by_operation<Op::Min, Op::BitAnd, greatest>("min");
constexpr ReducerDefinition kAny = by_operation<Op::Or, Op::BitOr, zero>("any");
constexpr ReducerDefinition kAll = by_operation<Op::And, Op::BitAnd, one>("all");
constexpr ReducerDefinition kArgMax = by_position<true>("argmax");
constexpr ReducerDefinition kArgMin = by_position<false>("argmin");

}  // namespace

constinit const Reducer Reducer::Sum(kSum);
constinit const Reducer Reducer::Prod(kProd);
constinit const Reducer Reducer::Max(kMax);
constinit const Reducer Reducer::Min(kMin);
constinit const Reducer Reducer::Any(kAny);
constinit const Reducer Reducer::All(kAll);
constinit const Reducer Reducer::ArgMax(kArgMax);
constinit const Reducer Reducer::ArgMin(kArgMin);

Exprs parts_of(Expr term) {
  return term.is(Op::Tuple) ? Exprs(term.operands().begin(), term.operands().end()) : Exprs{term};
}

}  // namespace tdsl::ir
