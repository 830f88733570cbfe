// The vocabulary that operators are defined in. Extents and indices are untyped scalars, so one definition serves
// numbers, symbolic dimensions and values read from data alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tdsl/ops.h"
#include "tensor/ir/fail.h"
#include "tensor/value/internal.h"

namespace tdsl::ops {

using Values = std::vector<Value>;
using Ints = std::vector<int64_t>;

// Lists of extents or indices.

Values replaced(Values values, int position, Value value);
Values inserted(Values values, int position, Value value);
Values without(Values values, int position);
/// The members from `first` up to `last`, or to the end.
Values part(const Values& values, int first, int last = INT32_MAX);
Values joined(Values a, const Values& b);
Value product(const Values& extents);
std::string describe(const Values& shape);

// Whole numbers.

/// An integer scalar of any type, as an untyped one.
Value whole(Value scalar);
/// The same for each member of a list or a vector. A scalar is a list of one, and `none` an empty one.
Values wholes(Value values);
/// A whole number, perhaps read from data, as an extent that is known not to pass `limit`.
Value bounded(Value count, Value limit);
Value ceil_div(Value a, Value b);
/// An index that counts from the end if it is negative.
Value from_end(Value index, Value extent);
/// The row-major position of `index` in `shape`, and its inverse.
Value ravel(const Values& index, const Values& shape);
Values unravel(Value position, const Values& shape);

// Axes by number.

/// An axis that may count from the end, as a position in 0..rank.
int position_of(int64_t along, int rank);
/// The same for axes that may arrive at run time. They must be distinct; `x` comes back carrying the checks.
struct Positions {
  Value x;
  Values positions;

  /// A `bool` scalar.
  Value holds(int position) const;
  /// The member of `values` that goes with `position`, or `otherwise`.
  Value pick(int position, const Values& values, Value otherwise) const;
};
Positions positions_of(Value x, Value axes, int rank);
/// `define` for the axis `along`; if that is only known at run time, a branch over all those below `count`.
Value for_axis(Value along, int rank, int count, FunctionRef<Value(int)> define);

// Tensors.

Values axes_over(const Values& shape, std::string_view prefix = "i");
/// The tensor of `shape` with `element` at each index. It is untyped if that is.
Value tabulate(const Values& shape, FunctionRef<Value(const Values&)> element);
/// `x.at(index)`, for a scalar too.
Value read(Value x, const Values& index);
/// `x`, checked to broadcast to `shape`, and its element at an index into that shape.
Value broadcastable(Value x, const Values& shape, std::string_view what);
Value read_broadcast(Value x, const Values& index);
/// `x`, checked to be a scalar or a vector of one or `count` members, and its element for one of those.
Value per_channel(Value x, Value count, std::string_view what);
Value read_channel(Value x, Value channel);
/// The one element of `x`.
Value sole(Value x, std::string_view what);
void expect_rank(Value x, int rank, std::string_view what);
void expect_rank_from(Value x, int least, std::string_view what);
Value expect_shape(Value x, const Values& shape, std::string_view what);
/// Both with one type, which is not `bool`.
std::array<Value, 2> factors(Value a, Value b);

// Element types.

/// A float, or an untyped value as a float. Anything else is an error.
Value floating(Value x);
/// Half floats as `f32`, in which a formula of several steps is worked out before it is rounded once.
Value widened(Value x);
/// `x` back in the type of `like`, if that was widened.
Value narrowed(Value x, Value like);
/// `formula` on each element of float operands, in that way.
Value float_map(const Values& operands, FunctionRef<Value(const Values&)> formula);
Value float_map(Value x, FunctionRef<Value(Value)> formula);
/// A sum that keeps the type of its term, as NumPy's matrix products do. `sum_over` widens short integers.
Value wrapping_sum(Value axes, Value term);
/// The value that every other of the type is at least.
Value lowest(DType type);

}  // namespace tdsl::ops
