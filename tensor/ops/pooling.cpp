// Reductions over sliding windows.
#include <algorithm>

#include "tensor/ops/operator.h"
#include "tensor/ops/window.h"

namespace tdsl::ops {
namespace {

/// The loops of a pool.
struct Pool {
  Layout layout;
  Windows windows;
  Value n;
  Value c;
  Values positions;
  Values taps;

  Pool(Value x, Value kernel, WindowOptions options, std::string_view layout_name) : layout(layout_name, x) {
    if (options.stride.empty()) options.stride = argument<Ints>({"kernel", kernel});
    const Values shape = x.shape();
    windows = windows_over(layout.spatial(shape), wholes(kernel), options);
    n = axis("n", layout.batch(shape));
    c = axis("c", layout.channel(shape));
    positions = spatial_axes(each(windows, &Window::output));
    taps = spatial_axes(each(windows, &Window::kernel), "k");
  }

  Values axes() const { return layout.arrange(n, c, positions); }
  /// The element of `x` under the given taps; `fill` in the margins.
  Value sample(Value x, Value fill, const Values& at) const {
    return pad_for(x, layout, windows, fill).at(layout.arrange(n, c, places(windows, positions, at)));
  }
  Value sums(Value term) const { return local("sum", compute(axes(), sum_over(taps, term))).at(axes()); }
};

/// Whether windows overlap so much that one axis at a time is far less work.
bool is_worth_separating(const Windows& windows) {
  constexpr int kLeastOverlap = 5;
  return windows.size() > 1 &&
         std::ranges::all_of(windows, [](const Window& w) { return provably(w.kernel >= kLeastOverlap * w.stride); });
}

Value max_pool(Numeric x, Value kernel, const Ints& stride, Value pad, const Ints& dilation, std::string_view layout,
               std::string_view padding, bool ceil_mode) {
  const Pool pool(x, kernel, {stride, pad, dilation, padding, ceil_mode}, layout);
  if (!is_worth_separating(pool.windows))
    return compute(pool.axes(), max_over(pool.taps, pool.sample(x, lowest(x.dtype()), pool.taps)));

  Value rest = pad_for(x, pool.layout, pool.windows, lowest(x.dtype()));
  for (int a = 0; a < std::ssize(pool.windows); ++a) {
    const Values index = spatial_axes(replaced(pool.layout.spatial(rest.shape()), a, pool.windows[a].output));
    const Values taken = replaced(index, a, pool.windows[a].place(index[a], pool.taps[a]));
    const Value greatest = max_over(pool.taps[a], rest.at(pool.layout.arrange(pool.n, pool.c, taken)));
    rest = local("max", compute(pool.layout.arrange(pool.n, pool.c, index), greatest));
  }
  return rest;
}

Value max_pool2d(Numeric x, Value kernel, const Ints& stride, Value pad, const Ints& dilation, std::string_view layout,
                 std::string_view padding, bool ceil_mode) {
  expect_rank(x, 4, "the input");
  return max_pool(x, kernel, stride, pad, dilation, layout, padding, ceil_mode);
}

Value max_pool_indices(Numeric x, Value kernel, const Ints& stride, Value pad, const Ints& dilation,
                       std::string_view padding, bool ceil_mode, bool column_major) {
  const Pool pool(x, kernel, {stride, pad, dilation, padding, ceil_mode}, "NCHW");
  const Values block = each(pool.windows, &Window::kernel);
  // Taps in a margin read the nearest tap that is not, so that a margin never wins a tie.
  const auto place_of = [&](Value cell) {
    Values index = unravel(cell, block);
    for (size_t a = 0; a < index.size(); ++a) {
      const Window& w = pool.windows[a];
      const Value start = w.place(pool.positions[a], 0) - w.before;
      index[a] = start + clamp(index[a], ceil_div(-start, w.dilation), (w.input - 1 - start) / w.dilation) * w.dilation;
    }
    return index;
  };
  const Value k = axis("k", product(block));
  const Value best = local("argmax", compute(pool.axes(), argmax_over(k, x.at(joined({pool.n, pool.c}, place_of(k))))));
  Values index = place_of(whole(best.at(pool.axes())));
  Values extents = part(x.shape(), 2);
  if (column_major) {
    index = Values(index.rbegin(), index.rend());
    extents = Values(extents.rbegin(), extents.rend());
  }
  return compute(pool.axes(),
                 cast(i64, ravel(joined({pool.n, pool.c}, index), joined(part(x.shape(), 0, 2), extents))));
}

/// How many of a window's taps fall on the input, or with `count_pad` on it and its stated margins.
Value taps_inside(const Window& w, Value position, bool count_pad) {
  const Value start = w.place(position, 0);
  const Value low = count_pad ? Value(0) : w.before;
  const Value high = w.before + w.input + (count_pad ? w.after : Value(0));
  if (provably(low == 0) && provably(w.place(w.output - 1, 0) + w.span() <= high)) return w.kernel;
  return min(ceil_div(high - start, w.dilation), w.kernel) - max(ceil_div(low - start, w.dilation), 0);
}

Value avg_pool(Real x, Value kernel, const Ints& stride, Value pad, const Ints& dilation, std::string_view layout,
               std::string_view padding, bool ceil_mode, bool count_pad) {
  const Pool pool(x, kernel, {stride, pad, dilation, padding, ceil_mode}, layout);
  const Value total = pool.sums(widened(pool.sample(x, 0, pool.taps)));
  Values counts;
  for (size_t a = 0; a < pool.windows.size(); ++a) {
    counts.push_back(taps_inside(pool.windows[a], pool.positions[a], count_pad));
  }
  Value count = cast(total.dtype(), product(counts));
  if (!product(counts).as_int()) count = local("count", compute(pool.positions, count)).at(pool.positions);
  return compute(pool.axes(), narrowed(total / count, x));
}

Value avg_pool2d(Real x, Value kernel, const Ints& stride, Value pad, const Ints& dilation, std::string_view layout,
                 std::string_view padding, bool ceil_mode, bool count_pad) {
  expect_rank(x, 4, "the input");
  return avg_pool(x, kernel, stride, pad, dilation, layout, padding, ceil_mode, count_pad);
}

Value lp_pool(Real x, Value kernel, const Ints& stride, Value pad, const Ints& dilation, std::string_view layout,
              std::string_view padding, bool ceil_mode, double order) {
  if (!(order > 0)) fail("the order must be positive, not {}", order);
  const Pool pool(x, kernel, {stride, pad, dilation, padding, ceil_mode}, layout);
  const Value total = pool.sums(pow(abs(widened(pool.sample(x, 0, pool.taps))), order));
  return compute(pool.axes(), narrowed(order == 2 ? sqrt(total) : pow(total, 1 / order), x));
}

template <bool kMean>
Value adaptive_pool(Real x, Value size, std::string_view layout_name) {
  const Layout layout(layout_name, x);
  const Values input = layout.spatial(x.shape());
  const Values output = per_axis(wholes(size), input.size(), "size");
  const Value n = axis("n", layout.batch(x.shape()));
  const Value c = axis("c", layout.channel(x.shape()));
  const Values positions = spatial_axes(output);
  Values starts;
  Values counts;
  for (size_t a = 0; a < input.size(); ++a) {
    const bool even = provably(input[a] % output[a] == 0);
    starts.push_back(even ? positions[a] * (input[a] / output[a]) : positions[a] * input[a] / output[a]);
    counts.push_back(even ? input[a] / output[a] : ceil_div((positions[a] + 1) * input[a], output[a]) - starts[a]);
  }
  const Values taps = spatial_axes(counts, "k");
  for (size_t a = 0; a < input.size(); ++a) starts[a] = starts[a] + taps[a];
  const Values axes = layout.arrange(n, c, positions);
  const Value sample = x.at(layout.arrange(n, c, starts));
  if (!kMean) return compute(axes, max_over(taps, sample));
  const Value sums = local("sum", compute(axes, sum_over(taps, widened(sample))));
  return compute(axes, narrowed(sums.at(axes) / cast(sums.dtype(), product(counts)), x));
}

Value max_unpool(Numeric x, Numeric indices, Value kernel, Ints stride, Value pad, Value target) {
  expect_rank_from(x, 3, "the input");
  if (stride.empty()) stride = argument<Ints>({"kernel", kernel});
  const Windows windows = windows_onto(part(x.shape(), 2), wholes(kernel), {stride, pad, {1}}, 0, none);
  const Values shape = target.is_none() ? joined(part(x.shape(), 0, 2), each(windows, &Window::input)) : wholes(target);
  if (std::ssize(shape) != x.rank()) fail("'shape' must have {} members, and is {}", x.rank(), target.describe());
  const Value places = expect_shape(indices, x.shape(), "'indices'");
  const Values i = axes_over(x.shape());
  const Value base = zeros(shape, {.dtype = x.dtype()});
  return scatter(i, base, unravel(whole(places.at(i)), shape), x.at(i));
}

}  // namespace

Operators pooling_operators() {
  return {
      {"max_pool(x; kernel, stride?, pad=0, dilation=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, ceil_mode=false)",
       "The greatest element of each window, over any number of spatial axes. The stride is the kernel by default, and "
       "margins are as for `conv`. `ceil_mode` keeps a last window that overhangs, unless it starts in the margin.",
       max_pool},
      {"max_pool2d(x; kernel, stride?, pad=0, dilation=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, ceil_mode=false)",
       "`max_pool` over two axes.", max_pool2d},
      {"avg_pool(x; kernel, stride?, pad=0, dilation=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, ceil_mode=false, count_pad=false)",
       "The mean of each window. With `count_pad` the margins count as zeros; an overhang never does.", avg_pool},
      {"avg_pool2d(x; kernel, stride?, pad=0, dilation=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, ceil_mode=false, count_pad=false)",
       "`avg_pool` over two axes.", avg_pool2d},
      {"lp_pool(x; kernel, stride?, pad=0, dilation=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, ceil_mode=false, order=2)",
       "The vector norm of each window.", lp_pool},
      {"adaptive_avg_pool(x, size; layout=NCHW|NHWC|HWCN|NWCN)",
       "Means over a grid of `size` cells. Cell `i` spans `floor(i * in / out)` to `ceil((i + 1) * in / out)`.",
       adaptive_pool<true>},
      {"adaptive_max_pool(x, size; layout=NCHW|NHWC|HWCN|NWCN)", "The greatest element of each such cell.",
       adaptive_pool<false>},
      {"max_pool_indices(x; kernel, stride?, pad=0, dilation=1, padding=explicit|same_upper|same_lower, "
       "ceil_mode=false, column_major=false)",
       "Where `max_pool` finds each result, as a position in the flattened NCHW input.", max_pool_indices},
      {"max_unpool(x, indices; kernel, stride?, pad=0, shape?)",
       "Zeros, with `x` at `indices` into the flattened result. Its `shape` is by default the least that pools to that "
       "of `x`.",
       max_unpool},
  };
}

}  // namespace tdsl::ops
