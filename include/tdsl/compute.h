// Making tensors: inputs, constants, index notation and control flow.
#pragma once

#include "tdsl/function_ref.h"
#include "tdsl/value.h"

namespace tdsl {

/// A new symbolic dimension, known only at run time.
Value dim(std::string_view name);
/// A placeholder for an argument of a def.
Value input(std::string_view name, DType type, Value shape);
Value constant(const Array& array);
/// The constant in a file; see `read_array`.
Value load(std::string_view path, std::string_view key = "");
/// `value`, checked against a stated type. An untyped value takes the element type. Extents that are not proved to
/// agree are compared at run time. `what` names the value in errors.
Value annotate(std::string_view what, Value value, DType type, Value shape);

/// Names a value as a statement does, and returns it. Schedules find a tensor by this name, and the unnamed tensors
/// that it is made from as "name/label". Run-time errors quote `line` if it is not 0.
Value let(std::string_view name, Value value, int line = 0);
/// Labels a tensor made inside a helper, block or operator; the `let` that first reaches it completes its path.
Value local(std::string_view label, Value value);

/// An index that runs over 0..extent, or over lo..hi. Given a shape it is an index vector: a list of axes.
Value axis(std::string_view name, Value extent_or_shape);
Value axis(std::string_view name, Value lo, Value hi);

/// The tensor whose element at `axes` (one, or a list that may hold index vectors) is `element`. A tuple of
/// elements gives a tuple of tensors, made in one loop nest.
Value compute(Value axes, Value element);

// Reductions over one axis or a list. They are scalars, and stand anywhere in an element.
Value sum_over(Value axes, Value term);
Value prod_over(Value axes, Value term);
Value max_over(Value axes, Value term);
Value min_over(Value axes, Value term);
Value any_over(Value axes, Value term);
Value all_over(Value axes, Value term);
Value argmax_over(Value axis, Value term);
Value argmin_over(Value axis, Value term);

/// The language's `if`: only one arm runs. If the condition is known, only that arm is built. The arms give values
/// or tuples that agree in type and rank; their extents may differ.
Value if_else(Value condition, FunctionRef<Value()> if_true, FunctionRef<Value()> if_false);

/// A recurrence over `step`. The state is one value or a tuple; `next` maps it to one of the same type and shape.
/// An untyped initial value takes the type that `next` gives it, for which `next` is called more than once.
/// `scan` gives the state after each step, stacked; `fold` gives the last.
Value scan(Value step, Value initial, FunctionRef<Value(Value)> next);
Value fold(Value step, Value initial, FunctionRef<Value(Value)> next);
/// Stops before the first step whose state fails `proceed`.
Value fold(Value step, Value initial, FunctionRef<Value(Value)> proceed, FunctionRef<Value(Value)> next);

/// `base` with `update` written at the list `indices`, for each point of `axes` in order. Indices are checked.
/// `combine` is "sum", "prod", "max", "min", "any" or "all"; with `none` the last write wins.
Value scatter(Value axes, Value base, Value indices, Value update, Value combine = none);

/// `value`, on a scalar condition. If that is known to be false, throws `message`; if it is not known, a call that
/// needs the value checks it and fails with `message`.
Value require(Value value, Value condition, std::string_view message);

}  // namespace tdsl
