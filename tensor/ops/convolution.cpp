// Convolutions, which are correlations, and their transposes.
#include <numeric>

#include "tensor/ops/contraction.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

void check_groups(int64_t groups) {
  if (groups < 1) fail("'groups' must be positive, not {}", groups);
}

/// The input channels that one output channel sums over.
struct ChannelGroup {
  /// The axis `ci`; empty in a depthwise convolution, where there is one channel.
  Values loops;
  /// The channel within the group, and within the input.
  Value member = 0;
  Value channel;

  ChannelGroup(Value output_channel, Value outputs, Value inputs, int64_t groups) {
    if (groups == 1 || inputs.as_int() != 1) member = loops.emplace_back(axis("ci", inputs));
    channel = groups == 1 ? member : output_channel / outputs * inputs + member;
  }
};

/// Half floats stay `f32` until their bias is added.
std::optional<DType> accumulator_for(Value x, Value bias) {
  return is_half(x.dtype()) && !bias.is_none() ? std::optional(f32) : std::nullopt;
}

Value conv(Numeric x, Numeric w, Ints stride, Value pad, Ints dilation, int64_t groups, std::string_view layout_name,
           std::string_view padding, Numeric bias) {
  const Layout layout(layout_name, x);
  const Value image = factors(x, w)[0];
  const Value sums = convolve(x, w, {std::move(stride), pad, std::move(dilation), padding}, groups, layout,
                              accumulator_for(image, bias));
  return add_bias(sums, bias.is_none() ? none : meet(bias, image.dtype()), layout);
}

Value conv2d(Numeric x, Numeric w, Ints stride, Value pad, Ints dilation, int64_t groups, std::string_view layout,
             std::string_view padding, Numeric bias) {
  expect_rank(x, 4, "the input");
  return conv(x, w, std::move(stride), pad, std::move(dilation), groups, layout, padding, bias);
}

/// The least x, not negative, for which `x * a % modulus` is `1 % modulus`. The two have no common factor.
int64_t modular_inverse(int64_t a, int64_t modulus) {
  if (modulus == 1) return 0;
  a %= modulus;
  return a == 1 ? 1 : modulus - modular_inverse(modulus, a) * modulus / a;
}

/// One axis of a transposed convolution. Only every `period`-th tap reaches a given output, and which those are
/// depends on its phase: its padded place modulo the stride.
class Phases {
 public:
  explicit Phases(const Window& window)
      : window_(window),
        common_(std::gcd(window.stride, window.dilation)),
        period_(window.stride / common_),
        spacing_(window.dilation / common_),
        inverse_(modular_inverse(spacing_, period_)) {}

  Value taps() const { return ceil_div(window_.kernel, period_); }
  Value phase(Value position) const { return (position + window_.before) % window_.stride; }
  /// The kernel's index for a phase's tap, and whether there is one.
  Value tap(Value phase, Value t) const { return first_tap(phase) + t * period_; }
  Value exists(Value phase, Value t) const { return phase % common_ == 0 && tap(phase, t) < window_.kernel; }

  /// The margins that the source needs, and the place in it, once padded, that a tap reads.
  Value before() const { return max(reach() - window_.before / window_.stride, 0); }
  Value after() const { return max((window_.input - 1 + window_.before) / window_.stride + 1 - window_.output, 0); }
  Value source(Value position, Value t) const {
    const Value lag = spacing_ == 1 ? Value(0) : first_tap(phase(position)) * spacing_ / period_;
    return (position + window_.before) / window_.stride - lag - t * spacing_ + before();
  }

 private:
  Value first_tap(Value phase) const { return spacing_ == 1 ? phase / common_ : phase / common_ * inverse_ % period_; }
  Value reach() const { return (period_ - 1) * spacing_ / period_ + (taps() - 1) * spacing_; }

  Window window_;
  int64_t common_;
  int64_t period_;
  int64_t spacing_;
  int64_t inverse_;
};

/// The weights as [in, out / groups, phases..., taps...], with zeros where a phase has fewer taps.
Value weights_by_phase(Value w, const Windows& windows, const std::vector<Phases>& phases) {
  const size_t rank = phases.size();
  Values shape = part(w.shape(), 0, 2);
  for (const Window& window : windows) shape.emplace_back(window.stride);
  for (const Phases& along : phases) shape.push_back(along.taps());
  return local("phases", tabulate(shape, [&](const Values& i) {
                 Values index = part(i, 0, 2);
                 Value exists = true;
                 for (size_t a = 0; a < rank; ++a) {
                   index.push_back(phases[a].tap(i[2 + a], i[2 + rank + a]));
                   exists = exists && phases[a].exists(i[2 + a], i[2 + rank + a]);
                 }
                 return select(exists, w.at(index), 0);
               }));
}

Value conv_transpose(Numeric input, Numeric weights, Ints stride, Value margins, Ints dilation, int64_t groups,
                     std::string_view layout_name, std::string_view padding, Value output_pad, Value size,
                     Numeric bias) {
  const Layout layout(layout_name, input);
  expect_rank(weights, input.rank(), "the weights");
  check_groups(groups);
  auto [x, w] = factors(input, weights);
  const Values shape = x.shape();
  x = expect_shape(x, replaced(shape, layout.channel_axis(), w.extent(0)), "the input");
  x = require(x, w.extent(0) % groups == 0, fmt::format("the input channels do not make {} groups", groups));
  const Windows windows = windows_onto(layout.spatial(shape), part(w.shape(), 2),
                                       {std::move(stride), margins, std::move(dilation), padding}, output_pad, size);
  const std::vector<Phases> phases(windows.begin(), windows.end());

  Values before;
  Values after;
  Values tap_counts;
  for (const Phases& along : phases) {
    before.push_back(along.before());
    after.push_back(along.after());
    tap_counts.push_back(along.taps());
  }
  const Value padded = pad(x, {.before = layout.arrange(0, 0, before), .after = layout.arrange(0, 0, after)});
  const Value table = weights_by_phase(w, windows, phases);

  const Value n = axis("n", layout.batch(shape));
  const Value c = axis("c", w.extent(1) * groups);
  const Values positions = spatial_axes(each(windows, &Window::input));
  const ChannelGroup group(c, w.extent(1), whole(w.extent(0) / groups), groups);
  const Values taps = spatial_axes(tap_counts, "k");
  Values sources;
  Values entry = {group.channel, groups == 1 ? c : c % w.extent(1)};
  for (size_t a = 0; a < phases.size(); ++a) {
    sources.push_back(phases[a].source(positions[a], taps[a]));
    entry.push_back(phases[a].phase(positions[a]));
  }
  const Value sample = padded.at(layout.arrange(n, group.channel, sources));
  const Value sums =
      sum_of_products(joined(group.loops, taps), sample, table.at(joined(entry, taps)), accumulator_for(x, bias));
  return add_bias(compute(layout.arrange(n, c, positions), sums), bias.is_none() ? none : meet(bias, x.dtype()),
                  layout);
}

Value col2im(Numeric columns, Value image, Value kernel, Ints stride, Value margins, Ints dilation) {
  expect_rank(columns, 3, "the input");
  const Windows windows =
      windows_over(wholes(image), wholes(kernel), {std::move(stride), margins, std::move(dilation)});
  const Values block = each(windows, &Window::kernel);
  const Values grid = each(windows, &Window::output);
  const Value channels = whole(columns.extent(1) / product(block));
  const Value source =
      require(columns, channels * product(block) == columns.extent(1) && product(grid) == columns.extent(2),
              fmt::format("col2im: {} does not hold the image's blocks", columns.describe()));
  const Values taps = spatial_axes(block, "k");
  return tabulate(joined({columns.extent(0), channels}, each(windows, &Window::input)), [&](const Values& i) {
    Values cell;
    Value reached = true;
    for (size_t a = 0; a < windows.size(); ++a) {
      const Window& w = windows[a];
      const Value start = i[2 + a] + w.before - taps[a] * w.dilation;
      cell.push_back(start / w.stride);
      reached = reached && start >= 0 && start % w.stride == 0 && cell.back() < w.output;
    }
    return wrapping_sum(
        taps, select(reached, source(i[0], i[1] * product(block) + ravel(taps, block), ravel(cell, grid)), 0));
  });
}

}  // namespace

Value convolve(Value x, Value w, const WindowOptions& options, int64_t groups, const Layout& layout,
               std::optional<DType> accumulator) {
  expect_rank(w, x.rank(), "the weights");
  check_groups(groups);
  const auto [image, filters] = factors(x, w);
  const Values shape = image.shape();
  const Value channels = whole(w.extent(1) * groups);
  const std::string message = fmt::format("the input {} has {} channels, and the weights {}{} take {}", x.describe(),
                                          layout.channel(shape).describe(), w.describe(),
                                          groups == 1 ? "" : fmt::format(" in {} groups", groups), channels.describe());
  x = conform(image, replaced(shape, layout.channel_axis(), channels), message);
  w = require(filters, w.extent(0) % groups == 0,
              fmt::format("{} output channels do not make {} groups", w.extent(0).describe(), groups));
  const Windows windows = windows_over(layout.spatial(shape), part(w.shape(), 2), options);
  const Value padded = pad_for(x, layout, windows, 0);

  const Value n = axis("n", layout.batch(shape));
  const Value c = axis("c", w.extent(0));
  const Values positions = spatial_axes(each(windows, &Window::output));
  const ChannelGroup group(c, whole(w.extent(0) / groups), w.extent(1), groups);
  const Values taps = spatial_axes(each(windows, &Window::kernel), "k");
  const Value sample = padded.at(layout.arrange(n, group.channel, places(windows, positions, taps)));
  const Value weight = w.at(joined({c, group.member}, taps));
  return compute(layout.arrange(n, c, positions),
                 sum_of_products(joined(group.loops, taps), sample, weight, accumulator));
}

Value add_bias(Value y, Value bias, const Layout& layout) {
  if (bias.is_none()) return y;
  local("conv", y);
  const Values shape = y.shape();
  bias = per_channel(bias, layout.channel(shape), "the bias");
  const Value n = axis("n", layout.batch(shape));
  const Value c = axis("c", layout.channel(shape));
  const Values index = layout.arrange(n, c, spatial_axes(layout.spatial(shape)));
  return compute(index, narrowed(y.at(index) + widened(read_channel(bias, c)), bias));
}

Operators convolution_operators() {
  return {
      {"conv(x, w; stride=1, pad=0, dilation=1, groups=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, bias?)",
       "A correlation over any number of spatial axes, with weights `[out, in / groups, kernel...]`. `pad` gives each "
       "axis one margin, or lists the leading margins and then the trailing ones. The `same` paddings make the output "
       "the input over the stride, rounded up. Its loops are `n`, `c`, `y`, `x` and `ci`, `ky`, `kx`; with a bias they "
       "belong to the inner tensor `conv`.",
       conv},
      {"conv2d(x, w; stride=1, pad=0, dilation=1, groups=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, bias?)",
       "`conv` over two axes. Four pads are top, left, bottom, right.", conv2d},
      {"conv_transpose(x, w; stride=1, pad=0, dilation=1, groups=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, output_pad=0, size?, bias?)",
       "The transpose of `conv`, with weights `[in, out / groups, kernel...]`. `output_pad` lengthens the result; a "
       "`size` sets its spatial extents, and the margins follow.",
       conv_transpose},
      {"col2im(x, image, kernel; stride=1, pad=0, dilation=1)",
       "Adds the blocks in `[N, C * kernel cells, blocks]` into images with the spatial extents `image`.", col2im},
  };
}

}  // namespace tdsl::ops
