// The geometry of sliding windows, for every convolution and pool.
#pragma once

#include "tensor/ops/support.h"

namespace tdsl::ops {

/// Where an image's batch, channel and spatial axes lie. The names stand for any number of spatial axes.
class Layout {
 public:
  Layout(std::string_view name, Value image);

  int channel_axis() const { return channel_; }
  Value batch(const Values& values) const { return values[batch_]; }
  Value channel(const Values& values) const { return values[channel_]; }
  Values spatial(const Values& values) const { return part(values, spatial_, spatial_ + spatial_rank_); }
  /// A shape or an index, from its parts.
  Values arrange(Value batch, Value channel, const Values& spatial) const;

 private:
  int spatial_rank_;
  int batch_ = 0;
  int channel_ = 1;
  int spatial_ = 2;
};

/// As the operators take them. One number serves every axis. `pad` has one margin for both ends of each axis, or all
/// the leading margins and then all the trailing ones.
struct WindowOptions {
  Ints stride;
  Value pad;
  Ints dilation;
  /// "same_upper" and "same_lower" pad so that the output is the input over the stride, rounded up, and say which
  /// end takes an odd cell.
  std::string_view padding = "explicit";
  /// A last window that overhangs is kept, provided that it starts before the trailing margin.
  bool ceil_mode = false;
};

/// One spatial axis.
struct Window {
  Value input;
  Value kernel;
  int64_t stride;
  int64_t dilation;
  Value before;
  Value after;
  Value output;

  Value span() const { return (kernel - 1) * dilation + 1; }
  /// The place that a tap reads, in the padded input.
  Value place(Value position, Value tap) const { return position * stride + tap * dilation; }
};
using Windows = std::vector<Window>;

Windows windows_over(const Values& input, const Values& kernel, const WindowOptions& options);

/// The windows that a transposed operator undoes: their `output` is given, and their `input` is worked out, with
/// `extra` cells added at its end. If `input` is not `none` it is that, and the margins follow from it.
Windows windows_onto(const Values& output, const Values& kernel, const WindowOptions& options, Value extra,
                     Value input);

/// One member of each window.
Values each(const Windows& windows, Value Window::* member);

/// `x` with margins of `fill` wide enough for every window; `x` itself if none are needed.
Value pad_for(Value x, const Layout& layout, const Windows& windows, Value fill);
/// The index into that which the taps read.
Values places(const Windows& windows, const Values& positions, const Values& taps);

/// Axes named ..., z, y, x after `prefix`.
Values spatial_axes(const Values& extents, std::string_view prefix = "");
/// A list with one member for each of `rank` axes; a single number serves all.
Values per_axis(const Values& values, size_t rank, std::string_view what);

}  // namespace tdsl::ops
