#include "tensor/ops/window.h"

namespace tdsl::ops {
namespace {

int64_t step_at(const Ints& steps, size_t a, size_t rank, std::string_view what) {
  const int64_t step = per_axis(Values(steps.begin(), steps.end()), rank, what)[a].as_int().value_or(0);
  if (step < 1 || step > 1 << 24) fail("'{}' must be positive and at most 2^24, not {}", what, step);
  return step;
}

/// The windows with their kernels, steps and stated margins, but no extents yet.
Windows stated_windows(size_t rank, const Values& kernel, const WindowOptions& options) {
  Values margins = wholes(options.pad);
  if (margins.size() == 1) margins.resize(rank, margins.front());
  if (margins.size() == rank) margins = joined(margins, margins);
  if (margins.size() != 2 * rank) fail("'pad' must have {} or {} members, not {}", rank, 2 * rank, margins.size());
  const Values extents = per_axis(kernel, rank, "kernel");
  Windows windows;
  for (size_t a = 0; a < rank; ++a) {
    if (provably(extents[a] < 1)) fail("the kernel's extents must be positive, not {}", describe(extents));
    if (provably(margins[a] < 0 || margins[rank + a] < 0)) fail("'pad' is negative: {}", options.pad.describe());
    if (options.padding != "explicit" && !provably(margins[a] == 0 && margins[rank + a] == 0)) {
      fail("give 'pad' or 'padding', not both");
    }
    windows.push_back({.kernel = extents[a],
                       .stride = step_at(options.stride, a, rank, "stride"),
                       .dilation = step_at(options.dilation, a, rank, "dilation"),
                       .before = margins[a],
                       .after = margins[rank + a]});
  }
  return windows;
}

void share_margin(Window& window, Value total, bool odd_cell_last) {
  window.before = whole(odd_cell_last ? total / 2 : total - total / 2);
  window.after = whole(total - window.before);
}

}  // namespace

Layout::Layout(std::string_view name, Value image) : spatial_rank_(image.rank() - 2) {
  expect_rank_from(image, 3, "the input");
  if (name == "NHWC") {
    spatial_ = 1;
    channel_ = spatial_rank_ + 1;
  } else if (name != "NCHW") {
    spatial_ = 0;
    channel_ = spatial_rank_;
    batch_ = spatial_rank_ + 1;
  }
}

Values Layout::arrange(Value batch, Value channel, const Values& spatial) const {
  Values values(spatial_rank_ + 2);
  values[batch_] = batch;
  values[channel_] = channel;
  for (int a = 0; a < spatial_rank_; ++a) values[spatial_ + a] = spatial[a];
  return values;
}

Windows windows_over(const Values& input, const Values& kernel, const WindowOptions& options) {
  Windows windows = stated_windows(input.size(), kernel, options);
  for (size_t a = 0; a < windows.size(); ++a) {
    Window& w = windows[a];
    w.input = input[a];
    if (options.padding != "explicit") {
      w.output = ceil_div(w.input, w.stride);
      share_margin(w, max((w.output - 1) * w.stride + w.span() - w.input, 0), options.padding == "same_upper");
      continue;
    }
    const Value room = w.before + w.input + w.after - w.span();
    w.output = whole(options.ceil_mode ? min(ceil_div(room, w.stride) + 1, ceil_div(w.before + w.input, w.stride))
                                       : room / w.stride + 1);
    if (provably(w.output < 1 && w.input > 0)) {
      fail("a window of {} does not fit in an extent of {} with margins of {} and {}", whole(w.span()).describe(),
           w.input.describe(), w.before.describe(), w.after.describe());
    }
  }
  return windows;
}

Windows windows_onto(const Values& output, const Values& kernel, const WindowOptions& options, Value extra,
                     Value input) {
  Windows windows = stated_windows(output.size(), kernel, options);
  const Values extras = per_axis(wholes(extra), output.size(), "output_pad");
  for (size_t a = 0; a < windows.size(); ++a) {
    Window& w = windows[a];
    w.output = output[a];
    const Value covered = (w.output - 1) * w.stride + w.span() + extras[a];
    if (input.is_none() && options.padding == "explicit") {
      w.input = whole(covered - w.before - w.after);
    } else {
      w.input = input.is_none() ? whole(w.output * w.stride) : per_axis(wholes(input), output.size(), "size")[a];
      share_margin(w, max(covered - w.input, 0), options.padding == "same_upper");
    }
  }
  return windows;
}

Values each(const Windows& windows, Value Window::* member) {
  Values values;
  for (const Window& window : windows) values.push_back(window.*member);
  return values;
}

Value pad_for(Value x, const Layout& layout, const Windows& windows, Value fill) {
  Values after;
  for (const Window& w : windows) {
    const Value overhang = (w.output - 1) * w.stride + w.span() - w.before - w.input;
    after.push_back(provably(overhang <= w.after) ? w.after : whole(max(overhang, w.after)));
  }
  return pad(x, {.before = layout.arrange(0, 0, each(windows, &Window::before)),
                 .after = layout.arrange(0, 0, after),
                 .value = fill});
}

Values places(const Windows& windows, const Values& positions, const Values& taps) {
  Values index;
  for (size_t a = 0; a < windows.size(); ++a) index.push_back(windows[a].place(positions[a], taps[a]));
  return index;
}

Values spatial_axes(const Values& extents, std::string_view prefix) {
  constexpr std::string_view kLetters = "xyz";
  Values axes;
  for (size_t a = 0; a < extents.size(); ++a) {
    const size_t from_last = extents.size() - 1 - a;
    const std::string name = from_last < kLetters.size() ? std::string(1, kLetters[from_last]) : fmt::format("s{}", a);
    axes.push_back(axis(std::string(prefix) + name, extents[a]));
  }
  return axes;
}

Values per_axis(const Values& values, size_t rank, std::string_view what) {
  if (values.size() == rank) return values;
  if (values.size() != 1)
    fail("'{}' must have {} members, one for each spatial axis, not {}", what, rank, values.size());
  Values repeated(rank, values.front());
  return repeated;
}

}  // namespace tdsl::ops
