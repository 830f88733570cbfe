// Spectra. A last axis of 2 holds real and imaginary parts, and one of 1 a real signal.
#include "tensor/ops/fourier.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

bool is_complex(Value x) {
  const int64_t parts = x.extent(-1).as_int().value_or(0);
  if (parts != 1 && parts != 2) fail("the last extent must be 1 or 2, in {}", x.describe());
  return parts == 2;
}

Value transform_axis(Value x, int a, Value length, bool inverse, bool onesided) {
  const bool has_imaginary = is_complex(x);
  const bool unfolds = inverse && onesided;
  const Value given = x.extent(a);
  const Value n = !length.is_none() ? whole(sole(length, "the length")) : unfolds ? whole(2 * (given - 1)) : given;
  const Values others = without(part(x.shape(), 0, x.rank() - 1), a);

  // Samples past those given are zero, and the upper half of a real signal's spectrum mirrors the lower.
  const Value samples = tabulate(joined(others, {2, n}), [&](const Values& i) {
    const Value which = i[others.size()];
    const Value mirrored = unfolds ? 2 * i.back() > n : Value(false);
    const Value place = select(mirrored, n - i.back(), i.back());
    const Values index =
        joined(inserted(part(i, 0, x.rank() - 2), a, place), Values(1, has_imaginary ? which : Value(0)));
    const Value sample = select(place < given && (has_imaginary || which == 0), cast(f64, x.at(index)), 0);
    return select(mirrored && which == 1, -sample, sample);
  });
  const Value rows = fourier_transform(reshape(local("samples", samples), {product(others), 2, n}), inverse);
  const Values shape =
      joined(inserted(others, a, onesided && !inverse ? whole(n / 2 + 1) : n), Values(1, unfolds ? 1 : 2));
  return tabulate(shape, [&](const Values& i) {
    const Value term = rows(ravel(without(part(i, 0, x.rank() - 1), a), others), i.back(), i[a]);
    return cast(x.dtype(), inverse ? term / cast(f64, n) : term);
  });
}

Value dft(Real x, Value along, Value length, bool inverse, bool onesided) {
  expect_rank_from(x, 2, "the input");
  return for_axis(along, x.rank(), x.rank() - 1,
                  [&](int a) { return transform_axis(x, a, length, inverse, onesided); });
}

Value stft(Real signal, Value step, Real window, Value length, bool onesided) {
  expect_rank(signal, 3, "the signal");
  if (window.is_none() && length.is_none()) fail("give a window or a length");
  const Value n = length.is_none() ? window.extent(0) : whole(sole(length, "the length"));
  const Value hop = whole(sole(step, "the step"));
  const Value x = require(signal, hop > 0 && n > 0, "stft: the step and the length must be positive");
  const Value taper = window.is_none() ? none : expect_shape(window, Values(1, n), "the window");
  const Value count = bounded(max((x.extent(1) - n) / hop + 1, 0), x.extent(1));
  const Value frames = tabulate({x.extent(0), count, n, x.extent(2)}, [&](const Values& i) {
    const Value sample = cast(f64, x(i[0], i[1] * hop + i[2], i[3]));
    return taper.is_none() ? sample : sample * cast(f64, taper(i[2]));
  });
  return cast(x.dtype(), transform_axis(local("frames", frames), 2, none, false, onesided));
}

Value cosine_window(Value size, std::string_view kind, bool periodic, DType type) {
  const Value n = whole(sole(size, "the size"));
  const Value i = axis("i0", n);
  const Value angle = 2 * kPi * cast(f64, i) / cast(f64, periodic ? n : n - 1);
  const double level = kind == "hann" ? 0.5 : 25.0 / 46;
  return compute(i, cast(type, kind == "blackman" ? 0.42 - 0.5 * cos(angle) + 0.08 * cos(2 * angle)
                                                  : level - (1 - level) * cos(angle)));
}

Value mel_weights(Value bands, Value length, Numeric rate, Numeric low, Numeric high, DType type) {
  const Value count = whole(sole(bands, "'bands'"));
  const Value n = whole(sole(length, "the length"));
  // The mel scale is a multiple of this, and the factor cancels.
  const auto pitch = [](Value hertz) { return log1p(cast(f64, sole(hertz, "a frequency")) / 700); };
  const Value e = axis("e", count + 2);
  const Value hertz = 700 * expm1(pitch(low) + cast(f64, e) * (pitch(high) - pitch(low)) / cast(f64, count + 2));
  const Value edges = local("edges", compute(e, floor(cast(f64, n + 1) * hertz / cast(f64, sole(rate, "the rate")))));
  return tabulate({n / 2 + 1, count}, [&](const Values& i) {
    const Value bin = cast(f64, i[0]);
    const Value peak = edges(i[1] + 1);
    const Value foot = select(bin < peak, edges(i[1]), edges(i[1] + 2));
    return cast(type, select(bin == peak, 1, max(1 - abs(bin - peak) / abs(foot - peak), 0)));
  });
}

}  // namespace

Operators signal_operators() {
  return {
      {"dft(x; axis=-2, length?, inverse=false, onesided=false)",
       "The discrete Fourier transform, in O(n log n) for any length, worked in `f64`. The last axis holds a real "
       "part, or that and an imaginary one. `onesided` gives the lower half of the spectrum; with `inverse` it takes "
       "that half, and gives a real signal.",
       dft},
      {"stft(signal, step, window?; length?, onesided=true)",
       "The `dft` of each frame of `[batch, samples, 1 or 2]`, as `[batch, frames, bins, 2]`.", stft},
      {"cosine_window(size; kind=hann|hamming|blackman, periodic=true, dtype=f32)", "A window function.",
       cosine_window},
      {"mel_weights(bands, length, rate, low, high; dtype=f32)",
       "Triangular filters, `[length / 2 + 1, bands]`, evenly spaced in mels between two frequencies.", mel_weights},
  };
}

}  // namespace tdsl::ops
