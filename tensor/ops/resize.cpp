// Resizing, one axis at a time. Where each output samples, and with what weights, are tables that depend only on the
// extents, so with known extents they are made at build time.
#include <cmath>

#include "tensor/ops/interpolation.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

struct Method {
  std::string_view mode;
  std::string_view coordinates;
  std::string_view rounding;
  double cubic;
  bool antialias;
  bool exclude_outside;
  Value fill;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

/// How one axis is resized. All but the extents are `f64`.
struct Stretch {
  int axis;
  Value input;
  Value output;
  /// The scale is `above / below`. Kept apart, they place a sample that should fall on a cell exactly on it.
  Value above;
  Value below;
  /// The part of the input that is kept, from 0 to 1.
  Value from = 0.0;
  Value to = 1.0;

  /// The scale, if it is a known whole number.
  std::optional<int64_t> factor() const {
    const std::optional<double> scale = (above / below).as_double();
    const bool is_modest = scale && *scale >= 0 && *scale < INT32_MAX;
    for (const int64_t guess : {is_modest ? static_cast<int64_t>(*scale) : int64_t{1}, int64_t{2}}) {
      if (provably(output == input * guess) && (!scale || *scale == static_cast<double>(guess))) return guess;
    }
    return std::nullopt;
  }

  /// The place in the input of an output cell.
  Value source(Value position, std::string_view coordinates) const {
    const Value o = cast(f64, position);
    const Value extent = cast(f64, input);
    const Value length = extent * above / below;
    const Value centred = (o + 0.5) * below / above - 0.5;
    if (coordinates == "half_pixel") return centred;
    if (coordinates == "asymmetric") return o * below / above;
    if (coordinates == "tf_half_pixel_for_nn") return centred + 0.5;
    if (coordinates == "pytorch_half_pixel") return select(output > 1, centred, 0);
    if (coordinates == "half_pixel_symmetric") return extent / 2 * (1 - cast(f64, output) / length) + centred;
    const Value gaps = cast(f64, output - 1);
    if (coordinates == "align_corners") return select(output == 1, 0, o * (extent - 1) / gaps);
    const Value span = (to - from) * (extent - 1);
    return from * (extent - 1) + select(output == 1, span / 2, o * span / gaps);
  }

  /// `element`, or the fill where a crop reaches outside the input.
  Value within(Value position, Value element, const Method& method) const {
    if (!method.crops()) return element;
    const Value place = source(position, method.coordinates);
    return select(place < 0 || place > cast(f64, input) - 1, cast(element.dtype(), method.fill), element);
  }
};

Value rounded(Value place, std::string_view rounding, Value shrinks) {
  if (rounding == "round_prefer_floor") return ceil(place - 0.5);
  if (rounding == "round_prefer_ceil") return floor(place + 0.5);
  if (rounding == "ceil_if_shrinking") return select(shrinks, ceil(place), floor(place));
  return rounding == "floor" ? floor(place) : ceil(place);
}

Value nearest_cell(const Stretch& stretch, Value position, const Method& method) {
  const bool repeats =
      (method.coordinates == "asymmetric" && (method.rounding == "floor" || method.rounding == "ceil_if_shrinking")) ||
      (method.coordinates.starts_with("half_pixel") && method.rounding.starts_with("round"));
  if (const auto factor = stretch.factor(); factor && repeats) return position / *factor;
  const Value o = axis("o", stretch.output);
  const Value place = stretch.source(o, method.coordinates);
  const Value cell = rounded(place, method.rounding, stretch.above < stretch.below);
  return clamp(whole(local("cells", compute(o, cast(i64, cell)))(position)), 0, stretch.input - 1);
}

Value resize_nearest(Value x, const std::vector<Stretch>& stretches, const Method& method) {
  Values shape = x.shape();
  for (const Stretch& stretch : stretches) shape[stretch.axis] = stretch.output;
  return tabulate(shape, [&](const Values& i) {
    Values index = i;
    for (const Stretch& stretch : stretches) index[stretch.axis] = nearest_cell(stretch, i[stretch.axis], method);
    Value element = x.at(index);
    for (const Stretch& stretch : stretches) element = stretch.within(i[stretch.axis], element, method);
    return element;
  });
}

Value resize_axis(Value x, const Stretch& stretch, const Method& method) {
  const int radius = method.mode == "cubic" ? 2 : 1;
  // Against aliasing, the filter widens as the image shrinks.
  const Value sharpness = method.antialias ? min(stretch.above / stretch.below, 1) : cast(f64, 1);
  const Value reach = whole(cast(i64, ceil(radius / sharpness)));
  const Value o = axis("o", stretch.output);
  const Value t = axis("t", 2 * reach);
  const Value place = stretch.source(o, method.coordinates);
  const Value firsts = local("cells", compute(o, cast(i64, floor(place)) + 1 - reach));

  const Value cell = firsts(o) + t;
  const Value distance = (cast(f64, cell) - place) * sharpness;
  Value weight = radius == 2 ? cubic_weight(distance, method.cubic) : linear_weight(distance);
  if (method.exclude_outside) weight = select(cell >= 0 && cell < stretch.input, weight, 0);
  if (method.exclude_outside || method.antialias) {
    const Value raw = local("filter", compute({o, t}, weight));
    weight = raw(o, t) / local("total", sum(raw, {.axis = 1}))(o);
  }
  const Value weights = local("weights", compute({o, t}, cast(x.dtype(), weight)));

  const int a = stretch.axis;
  return tabulate(replaced(x.shape(), a, stretch.output), [&](const Values& i) {
    const auto term = [&](Value tap) {
      return weights(i[a], tap) * x.at(replaced(i, a, clamp(whole(firsts(i[a])) + tap, 0, stretch.input - 1)));
    };
    if (method.antialias) return stretch.within(i[a], sum_over(t, term(t)), method);
    Value total = term(0);
    for (int tap = 1; tap < 2 * radius; ++tap) total = total + term(tap);
    return stretch.within(i[a], total, method);
  });
}

Values reals(Value values, size_t count, std::string_view what) {
  Values result = values.kind() == Value::Kind::Scalar ? Values(count, values) : values.items();
  if (result.size() != count) fail("'{}' must have {} members, and is {}", what, count, values.describe());
  for (Value& item : result) item = cast(f64, item);
  return result;
}

/// The product is taken in the precision of the scale, so that an `f32` 0.7 makes 7 of 10.
Value scaled_extent(Value extent, Value scale, DType precision) {
  const std::optional<double> known = scale.as_double();
  if (known && !(*known > 0 && *known < INT32_MAX)) fail("a scale must be positive and below 2^31, not {}", *known);
  if (known && *known == std::floor(*known)) return whole(extent * static_cast<int64_t>(*known));
  return whole(cast(i64, floor(cast(precision, extent) * cast(precision, scale))));
}

void fit_sizes(std::vector<Stretch>& stretches, const Values& sizes, std::string_view fit) {
  if (sizes.size() != stretches.size()) fail("'size' must have {} members, not {}", stretches.size(), sizes.size());
  Value common = none;
  for (size_t s = 0; s < stretches.size(); ++s) {
    Stretch& stretch = stretches[s];
    stretch.output = sizes[s];
    stretch.above = cast(f64, sizes[s]);
    stretch.below = cast(f64, stretch.input);
    const Value scale = stretch.above / stretch.below;
    common = common.is_none() ? scale : fit == "not_larger" ? min(common, scale) : max(common, scale);
  }
  if (fit == "stretch") return;
  for (Stretch& stretch : stretches) {
    stretch.output = whole(cast(i64, floor(common * cast(f64, stretch.input) + 0.5)));
    stretch.above = common;
    stretch.below = cast(f64, 1);
  }
}

Value resize(Numeric x, Value size, Value scale, Ints axes, std::string_view mode, std::string_view coordinates,
             std::string_view rounding, double cubic, bool antialias, bool exclude_outside, std::string_view fit,
             Value region, Numeric fill) {
  if (size.is_none() == scale.is_none()) fail("give either 'size' or 'scale'");
  const Method method{mode, coordinates, rounding, cubic, antialias, exclude_outside, sole(fill, "the fill")};
  if (axes.empty()) {
    const Value given = size.is_none() ? scale : size;
    const int64_t count = given.kind() == Value::Kind::Scalar ? x.rank() : std::ssize(given.items());
    for (int64_t a = -count; a < 0; ++a) axes.push_back(a);
  }
  x = positions_of(x, axes, x.rank()).x;
  std::vector<Stretch> stretches;
  for (const int64_t along : axes) {
    const int a = position_of(along, x.rank());
    stretches.push_back({.axis = a, .input = x.extent(a), .below = cast(f64, 1)});
  }
  if (!size.is_none()) fit_sizes(stretches, wholes(size), fit);
  const Values scales = scale.is_none() ? Values() : reals(scale, axes.size(), "scale");
  const Values corners = method.crops() && !region.is_none() ? reals(region, 2 * axes.size(), "region") : Values();
  for (size_t s = 0; s < stretches.size(); ++s) {
    if (!scales.empty()) {
      stretches[s].above = scales[s];
      stretches[s].output = scaled_extent(stretches[s].input, scales[s], scale.dtype() == f64 ? f64 : f32);
    }
    if (!corners.empty()) {
      stretches[s].from = corners[s];
      stretches[s].to = corners[stretches.size() + s];
    }
  }
  std::erase_if(stretches, [&](const Stretch& stretch) {
    const bool is_whole = stretch.from.as_double() == 0 && stretch.to.as_double() == 1;
    return is_whole && stretch.factor() == 1 && (scale.is_none() || stretch.above.as_double() == 1);
  });

  if (stretches.empty()) return x;
  if (mode == "nearest") return resize_nearest(x, stretches, method);
  Value y = cast(x.dtype() == f64 ? f64 : f32, x);
  // The last axis goes first, while there are fewest rows to gather from.
  for (size_t s = stretches.size(); s-- > 0;) y = local("pass", resize_axis(y, stretches[s], method));
  return cast(x.dtype(), is_float(x.dtype()) ? y : round(y));
}

}  // namespace

Operators resize_operators() {
  return {
      {"resize(x; size?, scale?, axes?, mode=nearest|linear|cubic, "
       "coordinates=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn|"
       "tf_crop_and_resize, rounding=round_prefer_floor|round_prefer_ceil|floor|ceil|ceil_if_shrinking, cubic=-0.75, "
       "antialias=false, "
       "exclude_outside=false, fit=stretch|not_larger|not_smaller, region?, fill=0)",
       "Resizes `axes`, by default the last ones, to a `size` or by a `scale`, with the meanings of ONNX's Resize. "
       "`region` holds the starts and then the ends of a crop, from 0 to 1, and `fill` stands outside the input.",
       resize},
  };
}

}  // namespace tdsl::ops
