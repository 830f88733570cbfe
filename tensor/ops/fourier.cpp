#include "tensor/ops/fourier.h"

namespace tdsl::ops {
namespace {

/// The largest prime that is transformed directly, and the most that small factors are gathered into.
constexpr int64_t kLargestPrime = 31;
constexpr int64_t kLargestRadix = 8;

struct Complex {
  Value real;
  Value imaginary;

  Value part(Value which) const { return select(which == 0, real, imaginary); }
  Complex operator+(const Complex& other) const { return {real + other.real, imaginary + other.imaginary}; }
  Complex operator*(const Complex& other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

Complex element(Value signals, Value row, Value place) { return {signals(row, 0, place), signals(row, 1, place)}; }

Value complex_rows(std::string_view label, Value rows, Value length, FunctionRef<Complex(Value, Value)> rule) {
  return local(label, tabulate({rows, 2, length}, [&](const Values& i) { return rule(i[0], i[2]).part(i[1]); }));
}

/// The point `steps` of the way round a circle of `count` steps: clockwise, unless `inverse`.
Complex root_of_unity(Value steps, Value count, bool inverse) {
  const Value angle = (inverse ? 2 : -2) * kPi * cast(f64, steps % count) / cast(f64, count);
  return {cos(angle), sin(angle)};
}

/// Radices whose product is `length`; nothing if it has a large prime factor.
std::optional<Ints> radices_of(int64_t length) {
  Ints radices;
  for (int64_t prime = 2; prime <= kLargestPrime; ++prime) {
    for (; length > 1 && length % prime == 0; length /= prime) {
      if (radices.empty() || radices.back() * prime > kLargestRadix) radices.push_back(1);
      radices.back() *= prime;
    }
  }
  return length <= 1 ? std::optional(radices) : std::nullopt;
}

/// Stockham's method. After each stage, entry `k * rest + j` is term k of the transform of the samples j, j + rest,
/// j + 2 * rest and so on. A stage is one product with a table.
Value by_stages(Value signals, int64_t length, const Ints& radices, bool inverse) {
  const Values shape = signals.shape();
  int64_t done = 1;
  for (const int64_t radix : radices) {
    const int64_t rest = length / done / radix;
    const Value row = axis("row", shape[0]);
    const Value to = axis("to", 2);
    const Value high = axis("high", radix);
    const Value low = axis("low", done);
    const Value j = axis("j", rest);
    const Value from = axis("from", 2);
    const Value q = axis("q", radix);
    const Complex root = root_of_unity(q * (high * done + low), done * radix, inverse);
    const Value entry = select(to == from, root.real, select(to == 0, -root.imaginary, root.imaginary));
    const Value twiddles = local("twiddles", compute({from, q, to, high, low}, entry));
    const Value term = signals(row, from, (low * radix + q) * rest + j) * twiddles(from, q, to, high, low);
    signals = reshape(local("stage", compute({row, to, high, low, j}, sum_over({from, q}, term))), shape);
    done *= radix;
  }
  return signals;
}

/// The same recurrence as a loop, for a power of two that is only known at run time.
Value by_doubling(Value signals, bool inverse) {
  const Value length = signals.extent(2);
  const Value roots =
      complex_rows("twiddles", 1, length, [&](Value, Value k) { return root_of_unity(k, length, inverse); });
  const auto is_unfinished = [](Value state) { return state.member(1) > 0; };
  const Value last = fold(axis("stage", 64), tuple({signals, cast(i64, length / 2)}), is_unfinished, [&](Value state) {
    const Value previous = state.member(0);
    const Value rest = whole(state.member(1));
    const Value next = complex_rows("stage", signals.extent(0), length, [&](Value row, Value place) {
      const Value start = place / rest * rest;
      const Value even = 2 * start % length + place - start;
      return element(previous, row, even) + element(roots, 0, start) * element(previous, row, even + rest);
    });
    return tuple({next, state.member(1) / 2});
  });
  return last.member(0);
}

Value power_of_two_from(Value least) {
  const Value bit = axis("bit", 48);
  const Value one = cast(i64, 1);
  const Value power = local("length", compute({}, one << sum_over(bit, cast(i64, (one << bit) < least))));
  return bounded(power, max(2 * least, 1));
}

/// Bluestein's method: the transform as a convolution with a chirp, which is done at a power of two.
Value by_chirps(Value signals, bool inverse) {
  const Value rows = signals.extent(0);
  const Value n = signals.extent(2);
  const Value size = whole(power_of_two_from(2 * n - 1));
  const auto transform = [&](Value x, bool backward) {
    return size.as_int() ? fourier_transform(x, backward) : by_doubling(x, backward);
  };
  const auto only_if = [](Value condition, const Complex& z) {
    return Complex{select(condition, z.real, 0), select(condition, z.imaginary, 0)};
  };
  const Value chirp = complex_rows("chirp", 1, n, [&](Value, Value k) { return root_of_unity(k * k, 2 * n, inverse); });
  const Value filter =
      transform(complex_rows("filter", 1, size,
                             [&](Value, Value k) {
                               const Value distance = min(k, size - k);
                               const Complex z = element(chirp, 0, distance);
                               return only_if(distance < n, {z.real / cast(f64, size), -z.imaginary / cast(f64, size)});
                             }),
                false);
  const Value spectra = transform(
      complex_rows("modulated", rows, size,
                   [&](Value row, Value k) { return only_if(k < n, element(signals, row, k) * element(chirp, 0, k)); }),
      false);
  const Value convolved =
      transform(complex_rows("filtered", rows, size,
                             [&](Value row, Value k) { return element(spectra, row, k) * element(filter, 0, k); }),
                true);
  return complex_rows("spectrum", rows, n,
                      [&](Value row, Value k) { return element(convolved, row, k) * element(chirp, 0, k); });
}

}  // namespace

Value fourier_transform(Value signals, bool inverse) {
  const std::optional<int64_t> length = signals.extent(2).as_int();
  const std::optional<Ints> radices = length ? radices_of(*length) : std::nullopt;
  return length && radices ? by_stages(signals, *length, *radices, inverse) : by_chirps(signals, inverse);
}

}  // namespace tdsl::ops
