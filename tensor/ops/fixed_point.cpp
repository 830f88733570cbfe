#include "tensor/ops/fixed_point.h"

#include <cmath>

namespace tdsl::ops {
namespace {

// Unless a comment says otherwise, a number here is an `i64` that holds a fraction of 2^31.
constexpr int kPoint = 31;
constexpr int64_t kOne = INT32_MAX;

int64_t fraction(double value, int point = kPoint) { return std::llround(std::ldexp(value, point)); }

Value saturated(Value x) { return clamp(x, INT32_MIN, INT32_MAX); }
Value times(Value a, Value b) { return (a * b + (int64_t{1} << (kPoint - 1))) >> kPoint; }

/// `x / 2^count`, with ties away from zero.
Value halved(Value x, Value count) {
  const Value one = cast(x.dtype(), 1);
  const Value mask = (one << count) - 1;
  return (x >> count) + cast(x.dtype(), (x & mask) > (mask >> 1) + cast(x.dtype(), x < 0));
}

/// Of `a`, which is not positive and has so many whole bits. A series serves the last quarter, and each higher bit is a
/// factor.
Value exponential(Value a, int whole_bits) {
  const int point = kPoint - whole_bits;
  const int64_t quarter = int64_t{1} << (point - 2);
  const Value rest = (a & (quarter - 1)) - quarter;
  const Value x = rest * (int64_t{1} << whole_bits) + fraction(0.125);
  const Value square = times(x, x);
  const Value higher = halved(times(square, square), 2) + times(square, x);
  const Value middle = fraction(std::exp(-0.125));
  Value result = middle + times(middle, x + halved(times(higher, fraction(1.0 / 3)) + square, 1));
  for (int bit = -2; bit < whole_bits; ++bit) {
    const Value is_set = ((rest - a) & (int64_t{1} << (point + bit))) != 0;
    result = select(is_set, times(result, fraction(std::exp(-std::exp2(bit)))), result);
  }
  return select(a == 0, kOne, result);
}

/// `2 / (1 + a)` with two whole bits, by three steps of Newton's method.
Value twice_reciprocal(Value a) {
  constexpr int kOwnPoint = kPoint - 2;
  const Value half = (a + kOne + 1) >> 1;
  Value x = fraction(48.0 / 17, kOwnPoint) + times(half, fraction(-32.0 / 17, kOwnPoint));
  for (int step = 0; step < 3; ++step) x = x + times(x, fraction(1, kOwnPoint) - times(half, x)) * 4;
  return x;
}

/// The sigmoid at each 24th, as a fraction of 2^16. Each is moved by half of what a line to the next would miss.
Value sigmoid_knots() {
  constexpr int kKnots = 256;
  const auto at = [](double place) { return 0x1p16 / (1 + std::exp(-place / 24)); };
  const Array knots(u16, {kKnots});
  for (int i = 0; i < kKnots; ++i) {
    const double knot = at(i) + (at(i + 0.5) - (at(i) + at(i + 1)) / 2) / 2;
    knots.data<uint16_t>()[i] = i + 1 == kKnots ? UINT16_MAX : static_cast<uint16_t>(std::lround(knot));
  }
  return local("knots", constant(knots));
}

/// Between the knots, as an `i32` with `bits` more of precision. `size` has that many below a knot's number.
Value interpolated(Value knots, Value size, int bits, int32_t beyond) {
  const Value place = whole(clamp(size >> bits, 0, 254));
  const Value low = cast(i32, knots(place));
  const Value line = (low << bits) + (size & ((1 << bits) - 1)) * (cast(i32, knots(place + 1)) - low);
  return select((size >> bits) > 254, beyond, line);
}

template <class Formula>
Value map_i32(Numeric x, const Formula& formula) {
  if (x.dtype() != i32) fail("needs i32, not {}", x.describe());
  return tabulate(x.shape(), [&](const Values& i) { return formula(read(x, i)); });
}

Value size_of_i32(Value x) { return abs(max(x, -INT32_MAX)); }

/// Whether each factor is known to be 0, or under a quarter with its multiplier's top bit set, as a layer's are.
bool are_small(Value multipliers, Value shifts) {
  if (!multipliers.is_constant() || !shifts.is_constant()) return false;
  const Array factors = multipliers.as_array().value();
  const Array counts = shifts.as_array().value();
  if (factors.shape() != counts.shape()) return false;
  for (int64_t i = 0; i < factors.size(); ++i) {
    const bool is_small = factors.as_double(i) >= 0x1p30 && counts.as_double(i) <= -2 && counts.as_double(i) >= -kPoint;
    if (!is_small && factors.as_double(i) != 0) return false;
  }
  return true;
}

/// `rescale` by such factors, in four instructions of a small core. Twice the multiplier is 2^32 more than it is as an
/// `i32`. Ties below zero need no care if the result is kept from going there.
Value rescale_down(Value x, Value multipliers, Value shifts, int64_t zero, bool minds_negatives,
                   FunctionRef<Value(Value)> finish) {
  const Value doubled = local("doubled", multipliers << 1);
  const Value counts = local("counts", cast(u8, select(multipliers == 0, kPoint, -shifts - 1)));
  return tabulate(x.shape(), [&](const Values& i) {
    const Value wide = cast(i64, read(x, i));
    const Value product = wide * cast(i64, read_broadcast(doubled, i));
    const Value y = cast(i32, (((wide << 32) | (int64_t{1} << kPoint)) + product) >> 32);
    const Value halves = (minds_negatives ? y + (y >> kPoint) : y) >> (cast(i32, read_broadcast(counts, i)) & kPoint);
    return finish((halves + (2 * zero + 1)) >> 1);
  });
}

}  // namespace

Value rescale(Numeric x, Numeric multiplier, Numeric shift, int64_t zero, std::optional<int64_t> low,
              std::optional<int64_t> high) {
  if (x.dtype() != i32 && x.dtype() != i64) fail("needs i32 or i64, not {}", x.describe());
  if (std::abs(zero) > UINT16_MAX) fail("the zero point {} is out of range", zero);
  const Value multipliers = broadcastable(cast(i32, multiplier), x.shape(), "the multiplier");
  const Value shifts = broadcastable(cast(i32, shift), x.shape(), "the shift");
  const auto kept = [&](Value y) {
    if (low) y = max(y, *low);
    return high ? min(y, *high) : y;
  };
  if (x.dtype() == i32 && are_small(multipliers, shifts))
    return rescale_down(x, multipliers, shifts, zero, !low || *low < zero, kept);
  return tabulate(x.shape(), [&](const Values& i) {
    const Value factor = cast(i64, read_broadcast(multipliers, i));
    const Value count = read_broadcast(shifts, i);
    if (x.dtype() == i32)
      return kept(halved(cast(i32, times(cast(i64, read(x, i) << max(count, 0)), factor)), max(-count, 0)) + zero);
    const Value down = cast(i64, 15 - count);
    const Value product = read(x, i) * min((factor + (1 << 15)) >> 16, INT16_MAX);
    return kept(cast(i32, (product + (cast(i64, 1) << (down - 1))) >> down) + zero);
  });
}

Value fixed_sigmoid(Numeric x, std::string_view form) {
  if (form == "series") {
    return map_i32(x, [](Value a) {
      const Value upper = saturated(twice_reciprocal(exponential(-abs(cast(i64, a)), 4)) * 2);
      return cast(i32, select(a > 0, upper, select(a == 0, fraction(0.5), kOne - upper)));
    });
  }
  return map_i32(x, [knots = sigmoid_knots()](Value a) {
    const Value upper = interpolated(knots, size_of_i32(a), 9, INT16_MAX << 10);
    return cast(i16, (select(a >= 0, upper, (1 << 25) - 1 - upper) + (1 << 9)) >> 10);
  });
}

Value fixed_tanh(Numeric x, std::string_view form) {
  if (form == "series") {
    return map_i32(x, [](Value a) {
      const Value size = saturated((twice_reciprocal(exponential(-abs(cast(i64, a)), 5)) - fraction(0.25)) * 4);
      return cast(i32, select(a > 0, size, select(a == 0, 0, -size)));
    });
  }
  return map_i32(x, [knots = sigmoid_knots()](Value a) {
    const Value size = interpolated(knots, size_of_i32(a), 8, UINT16_MAX << 8) - (1 << 23);
    return cast(i16, (select(a >= 0, size, -size - 1) + (1 << 7)) >> 8);
  });
}

Value fixed_softmax(Numeric x, int64_t multiplier, int64_t shift, DType type) {
  constexpr int kWholeBits = 5;
  constexpr int kSumBits = 12;
  if (x.dtype() != i8 || (type != i8 && type != i16)) fail("goes from i8 to i8 or i16, not from {}", x.describe());
  if (multiplier < 0 || multiplier > INT32_MAX || shift < 0 || shift > kPoint) fail("the factor is out of range");
  expect_rank_from(x, 1, "the input");
  const int64_t reach = (int64_t{31} << (kPoint - kWholeBits)) >> shift;
  const Value powers = local("powers", tabulate({256}, [&](const Values& i) {
                               const Value gap = cast(i64, min(i[0], reach));
                               const Value power =
                                   exponential(times(-gap * (int64_t{1} << shift), multiplier), kWholeBits);
                               return cast(i32, select(i[0] <= reach, power, 0));
                             }));
  const int last = x.rank() - 1;
  const Values rows = without(x.shape(), last);
  const Value k = axis("k", x.extent(last));
  const Value peak = local("max", tabulate(rows, [&](const Values& i) { return max_over(k, x.at(joined(i, {k}))); }));
  const auto power_at = [&](const Values& row, Value place) {
    return powers(whole(clamp(cast(i32, read(peak, row)) - cast(i32, x.at(joined(row, {place}))), 0, 255)));
  };
  const Value total = local(
      "sum", tabulate(rows, [&](const Values& i) { return sum_over(k, cast(i64, halved(power_at(i, k), kSumBits))); }));
  const Value bit = axis("bit", 48);
  const Value top = local("top", tabulate(rows, [&](const Values& i) {
                            return sum_over(bit, cast(i64, (read(total, i) >> cast(i64, bit)) > 1));
                          }));
  const Value share = local(
      "share", tabulate(rows, [&](const Values& i) {
        return saturated(twice_reciprocal(select(read(top, i) <= kPoint, read(total, i) << (kPoint - read(top, i)),
                                                 read(total, i) >> (read(top, i) - kPoint)) -
                                          kOne - 1) *
                         2);
      }));
  const int bits = 8 * size_of(type);
  return tabulate(x.shape(), [&](const Values& i) {
    const Values row = without(i, last);
    const Value part = times(read(share, row), cast(i64, power_at(row, i.back())));
    return cast(type, min(halved(part, read(top, row) + kSumBits - bits), (1 << bits) - 1) - (1 << (bits - 1)));
  });
}

}  // namespace tdsl::ops
