// Reading images between their cells, at places that are data.
#include "tensor/ops/contraction.h"
#include "tensor/ops/interpolation.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// A cell along one axis, and its share of the result.
struct Tap {
  Value cell;
  Value weight;
};
using Taps = std::vector<Tap>;

Taps taps_around(Value place, std::string_view mode) {
  // Far outside any image, but small enough that index arithmetic cannot wrap.
  const auto cell_at = [](Value rounded) { return whole(cast(i32, rounded)); };
  if (mode == "nearest") return {{cell_at(round(place)), 1}};
  const int radius = mode == "cubic" ? 2 : 1;
  Taps taps;
  for (int offset = 1 - radius; offset <= radius; ++offset) {
    const Value distance = place - floor(place) - offset;
    taps.push_back(
        {cell_at(floor(place)) + offset, radius == 2 ? cubic_weight(distance, -0.75) : linear_weight(distance)});
  }
  return taps;
}

/// The element at `index`, or zero if any of its spatial indices is out of range.
Value read_or_zero(Value x, const Values& index) {
  Value inside = true;
  for (int a = 2; a < x.rank(); ++a) inside = inside && index[a] >= 0 && index[a] < x.extent(a);
  return select(inside, widened(x.at(index)), 0);
}

/// Combines `x` at every choice of one tap for each axis after those in `index`.
Value blend(Value x, const Values& index, const std::vector<Taps>& taps, ir::Op combine = ir::Op::Add) {
  if (std::ssize(index) == x.rank()) return read_or_zero(x, index);
  Value total = none;
  for (const auto& [cell, weight] : taps[index.size() - 2]) {
    const Value term = weight * blend(x, joined(index, Values(1, cell)), taps, combine);
    total = total.is_none() ? term : apply(combine, total, term);
  }
  return total;
}

/// `place` mirrored at `low` and `high` until it lies between them.
Value reflected(Value place, Value low, Value high) {
  const Value period = 2 * (high - low);
  const Value phase = (place - low) % period;
  return select(period > 0, low + min(phase, period - phase), low);
}

void check_spatial_rank(int rank) {
  constexpr int kMost = 4;
  if (rank < 1 || rank > kMost) fail("there must be 1 to {} spatial axes, not {}", kMost, rank);
}

Value grid_sample(Numeric x, Real grid, std::string_view mode, std::string_view outside, bool align_corners) {
  const int rank = x.rank() - 2;
  check_spatial_rank(rank);
  expect_rank(grid, x.rank(), "the grid");
  const Values extents = part(grid.shape(), 1, rank + 1);
  const Value points = expect_shape(grid, joined(inserted(extents, 0, x.extent(0)), Values(1, rank)), "the grid");
  const DType type = x.dtype() == f64 ? f64 : f32;
  const Value image = cast(type, x);
  return tabulate(joined(part(x.shape(), 0, 2), extents), [&](const Values& i) {
    std::vector<Taps> taps;
    for (int a = 0; a < rank; ++a) {
      const Value extent = x.extent(2 + a);
      const Value length = cast(type, extent);
      const Value unit = cast(type, points.at(joined(without(i, 1), Values(1, rank - 1 - a)))) + 1;
      const double rim = align_corners ? 0 : 0.5;
      Value place = align_corners ? unit / 2 * (length - 1) : (unit * length - 1) / 2;
      if (outside == "reflection" && mode == "nearest") place = reflected(place, -rim, length - 1 + rim);
      taps.push_back(taps_around(place, mode));
      for (Tap& tap : taps.back()) {
        if (outside == "reflection" && mode != "nearest") {
          tap.cell = whole(cast(i32, reflected(cast(type, tap.cell), -rim, length - 1 + rim)));
        }
        if (outside != "zeros") tap.cell = clamp(tap.cell, 0, extent - 1);
      }
    }
    return cast(x.dtype(), blend(image, part(i, 0, 2), taps));
  });
}

Value affine_grid(Real theta, Value size, bool align_corners) {
  const Values extents = wholes(size);
  const int rank = static_cast<int>(extents.size());
  expect_rank(theta, 3, "'theta'");
  const Value matrix = expect_shape(theta, {theta.extent(0), rank, rank + 1}, "'theta'");
  return tabulate(joined(inserted(extents, 0, theta.extent(0)), Values(1, rank)), [&](const Values& i) {
    Value total = cast(f64, matrix(i[0], i.back(), rank));
    for (int a = 0; a < rank; ++a) {
      const Value o = cast(f64, i[1 + a]);
      const Value length = cast(f64, extents[a]);
      const Value unit = align_corners ? 2 * o / max(length - 1, 1) - 1 : (2 * o + 1) / length - 1;
      total = total + cast(f64, matrix(i[0], i.back(), rank - 1 - a)) * unit;
    }
    return cast(theta.dtype(), total);
  });
}

Value roi_align(Real x, Real boxes, Numeric images, Value size, double scale, int64_t samples, std::string_view mode,
                bool aligned) {
  expect_rank(x, 4, "the input");
  expect_rank(boxes, 2, "the boxes");
  const Value corners = widened(expect_shape(boxes, {boxes.extent(0), 4}, "the boxes"));
  const Value owners = per_channel(images, boxes.extent(0), "'images'");
  const Values bins = per_axis(wholes(size), 2, "size");
  return tabulate(joined({boxes.extent(0), x.extent(1)}, bins), [&](const Values& i) {
    constexpr int64_t kMostSamples = 1 << 12;
    const DType type = corners.dtype();
    Values loops;
    std::vector<Taps> taps;
    Value count = 1;
    Value inside = true;
    for (int a = 0; a < 2; ++a) {
      const Value start = corners(i[0], 1 - a) * scale - (aligned ? 0.5 : 0);
      const Value length = corners(i[0], 3 - a) * scale - (aligned ? 0.5 : 0) - start;
      const Value bin = (aligned ? length : max(length, 1)) / cast(type, bins[a]);
      const Value steps = samples > 0 ? Value(samples) : clamp(whole(cast(i32, ceil(bin))), 0, kMostSamples);
      loops.push_back(axis(a == 0 ? "ky" : "kx", steps));
      const Value place = start + cast(type, i[2 + a]) * bin + (cast(type, loops[a]) + 0.5) * bin / cast(type, steps);
      const Value limit = cast(type, x.extent(2 + a));
      inside = inside && place >= -1 && place <= limit;
      taps.push_back(taps_around(clamp(place, 0, limit - 1), "linear"));
      count = count * steps;
    }
    const Values plane = {whole(read_channel(owners, i[0])), i[1]};
    if (mode == "max") {
      return narrowed(select(count > 0, max_over(loops, select(inside, blend(x, plane, taps, ir::Op::Max), 0)), 0), x);
    }
    return narrowed(sum_over(loops, select(inside, blend(x, plane, taps), 0)) / cast(type, max(count, 1)), x);
  });
}

Value deform_conv(Real x, Real w, Real offsets, Real mask, const Ints& stride, Value pad, const Ints& dilation,
                  int64_t groups, int64_t offset_groups, Numeric bias) {
  const int rank = x.rank() - 2;
  check_spatial_rank(rank);
  expect_rank(w, x.rank(), "the weights");
  if (offset_groups < 1) fail("'offset_groups' must be positive, not {}", offset_groups);
  const Values kernel = part(w.shape(), 2);
  const Windows windows = windows_over(part(x.shape(), 2), kernel, {stride, pad, dilation});
  const Value cells = product(kernel);
  const auto over_output = [&](Value channels) {
    return joined({x.extent(0), channels}, each(windows, &Window::output));
  };
  const Value shifts = expect_shape(offsets, over_output(offset_groups * cells * rank), "the offsets");
  if (!mask.is_none()) mask = expect_shape(mask, over_output(offset_groups * cells), "the mask");
  const Value image = require(x, x.extent(1) % offset_groups == 0, "the channels do not make whole offset groups");

  // With every tap sampled into a channel of its own, what is left is a convolution of one cell.
  const Value samples = tabulate(over_output(x.extent(1) * cells), [&](const Values& i) {
    const Value channel = i[1] / cells;
    const Value entry = channel / (x.extent(1) / offset_groups) * cells + i[1] % cells;
    const Values tap = unravel(i[1] % cells, kernel);
    std::vector<Taps> taps;
    for (int a = 0; a < rank; ++a) {
      const Value shift = widened(shifts.at(replaced(i, 1, entry * rank + a)));
      const Value place = windows[a].place(i[2 + a], tap[a]) - windows[a].before;
      taps.push_back(taps_around(cast(shift.dtype(), place) + shift, "linear"));
    }
    const Value sample = narrowed(blend(image, {i[0], channel}, taps), x);
    return mask.is_none() ? sample : sample * mask.at(replaced(i, 1, entry));
  });
  const Value filters = reshape(w, joined({w.extent(0), w.extent(1) * cells}, Values(rank, 1)));
  return conv(local("samples", samples), filters, {.groups = groups, .bias = bias});
}

}  // namespace

Operators sampling_operators() {
  return {
      {"grid_sample(x, grid; mode=linear|nearest|cubic, outside=zeros|border|reflection, align_corners=false)",
       "Samples `[N, C, spatial...]` at the points in `[N, out..., axes]`, which run from -1 to 1, last axis first.",
       grid_sample},
      {"affine_grid(theta, size; align_corners=false)",
       "The grid with the spatial extents `size`, under each of a batch of affine maps.", affine_grid},
      {"roi_align(x, boxes, images=0; size, scale=1, samples=0, mode=avg|max, aligned=true)",
       "Pools each box (x1, y1, x2, y2) of its NCHW image to `size`. A bin has `samples` along each axis, or with 0 "
       "one for each cell, up to 4096.",
       roi_align},
      in_f32({"deform_conv(x, w, offsets, mask?; stride=1, pad=0, dilation=1, groups=1, offset_groups=1, bias?)",
              "A convolution of NCHW images whose taps are moved by `offsets` and scaled by `mask`.", deform_conv}),
  };
}

}  // namespace tdsl::ops
