// Tensors made from a shape and a rule.
#include <cmath>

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
  const Value count =
      is_float(start.dtype()) ? cast(i64, ceil((stop - start) / step)) : -((whole(start) - whole(stop)) / whole(step));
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

/// Draw number `count` of the SplitMix64 generator that starts from `state`.
Value split_mix(Value state, Value count) {
  const auto word = [](uint64_t bits) { return cast(u64, static_cast<int64_t>(bits)); };
  Value z = cast(u64, state) + (cast(u64, count) + 1) * word(0x9e3779b97f4a7c15);
  z = (z ^ (z >> 30)) * word(0xbf58476d1ce4e5b9);
  z = (z ^ (z >> 27)) * word(0x94d049bb133111eb);
  return z ^ (z >> 31);
}

/// A float in [0, 1), from as many of the leading bits as its type holds exactly.
Value unit_fraction(Value bits, DType type) {
  const int digits = type == f64 ? 53 : type == f32 ? 24 : type == f16 ? 11 : 8;
  return cast(type, cast(i64, bits >> (64 - digits))) * std::ldexp(1.0, -digits);
}

Value random(Value extents, Numeric seed, Value stream, std::string_view distribution, DType type) {
  if (!is_float(type)) fail("gives floats, not {}", name_of(type));
  const Values shape = wholes(extents);
  const Value state = split_mix(whole(sole(seed, "the seed")), whole(stream));
  return tabulate(shape, [&](const Values& i) {
    const Value place = ravel(i, shape);
    if (distribution == "uniform") return unit_fraction(split_mix(state, place), type);
    // Box and Muller's transform.
    const DType wide = type == f64 ? f64 : f32;
    const Value radius = sqrt(-2 * log(1 - unit_fraction(split_mix(state, 2 * place), wide)));
    return cast(type, radius * cos(2 * kPi * unit_fraction(split_mix(state, 2 * place + 1), wide)));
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
      in_f32({"arange(start, stop?, step=1)",
              "`start`, `start + step` and so on, short of `stop`. `arange(n)` counts from 0.", arange}),
      in_f32({"linspace(start, stop, count)", "Evenly spaced numbers, both ends included.", linspace}),
      {"eye(rows, columns?; diagonal=0, dtype=f32)", "Ones on a diagonal; a positive one lies above the main one.",
       eye},
      {"random(shape, seed; stream=0, distribution=uniform|normal, dtype=f32)",
       "Pseudo-random numbers, in [0, 1) or standard normal, that follow from the seed and the stream alone.", random},
      {"one_hot(indices, depth; axis=-1, on=1.0, off=0.0)",
       "A new axis with `on` at each index. Negative indices count from the end; one out of range gives only `off`.",
       one_hot},
  };
}

}  // namespace tdsl::ops
