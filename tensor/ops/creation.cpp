// Tensors made from a shape and a rule.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

Value full(Value shape, Numeric value, Value type) {
  const Value element = sole(value, "the value");
  return tabulate(wholes(shape),
                  [&](const Values&) { return type.is_none() ? element : cast(type.as_dtype(), element); });
}

Value arange(Numeric first, Numeric second, Numeric stride) {
  const Values bounds =
      unify("arange", {second.is_none() ? Value(0) : sole(first, "the start"),
                       sole(second.is_none() ? first : second, "the stop"), sole(stride, "the step")});
  const Value start = bounds[0];
  const Value stop = bounds[1];
  const Value step = require(bounds[2], bounds[2] != 0, "arange: the step is 0");
  const Value count = is_float(start.dtype()) ? cast(i64, ceil((cast(f64, stop) - cast(f64, start)) / cast(f64, step)))
                                              : -((whole(start) - whole(stop)) / whole(step));
  return tabulate(Values(1, whole(max(count, 0))), [&](const Values& i) {
    return start + (start.is_untyped() ? i[0] : cast(start.dtype(), i[0])) * step;
  });
}

Value linspace(Numeric start, Numeric stop, Value count) {
  const Values ends = unify("linspace", {floating(sole(start, "the start")), floating(sole(stop, "the stop"))});
  const Value n = whole(count);
  return tabulate(Values(1, n), [&](const Values& i) {
    const Value share = i[0] * 1.0 / max(n - 1, 1);
    return ends[0] * (1 - share) + ends[1] * share;
  });
}

Value eye(Value rows, Value columns, Value diagonal, DType type) {
  return tabulate({whole(rows), whole(columns.is_none() ? rows : columns)},
                  [&](const Values& i) { return cast(type, i[1] - i[0] == whole(diagonal)); });
}

Value one_hot(Numeric indices, Value depth, int64_t along, Numeric on, Numeric off) {
  const int a = position_of(along, indices.rank() + 1);
  const Value classes = whole(sole(depth, "the depth"));
  return tabulate(inserted(indices.shape(), a, classes), [&](const Values& i) {
    return select(from_end(read(indices, without(i, a)), classes) == i[a], sole(on, "'on'"), sole(off, "'off'"));
  });
}

}  // namespace

Operators creation_operators() {
  return {
      {"full(shape, value; dtype?)", "A tensor with one value everywhere.", full},
      {"zeros(shape; dtype=f32)", "A tensor of zeros.",
       [](Value shape, DType type) { return full(shape, Value(0), type); }},
      {"ones(shape; dtype=f32)", "A tensor of ones.",
       [](Value shape, DType type) { return full(shape, Value(1), type); }},
      {"arange(start, stop?, step=1)", "`start`, `start + step` and so on, short of `stop`. `arange(n)` counts from 0.",
       arange},
      {"linspace(start, stop, count)", "Evenly spaced numbers, both ends included.", linspace},
      {"eye(rows, columns?; diagonal=0, dtype=f32)", "Ones on a diagonal; a positive one lies above the main one.",
       eye},
      {"one_hot(indices, depth; axis=-1, on=1.0, off=0.0)",
       "A new axis with `on` at each index. Negative indices count from the end; one out of range gives only `off`.",
       one_hot},
  };
}

}  // namespace tdsl::ops
