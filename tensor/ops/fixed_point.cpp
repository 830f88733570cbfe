#include "tensor/ops/fixed_point.h"

#include <cmath>

namespace tdsl::ops {
namespace {

// Unless a comment says otherwise, a number here is an `i64` that holds a fraction of 2^31.
constexpr int kPoint = 31;
constexpr int64_t kOne = INT32_MAX;
/// In a softmax, the whole bits of a difference of inputs, and of a sum of powers.
constexpr int kGapBits = 5;
constexpr int kSumBits = 12;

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

/// The place of the highest bit of a number under 2^`bits`, or 0.
Value top_bit(Value x, int bits) {
  const Value bit = axis("bit", bits);
  return sum_over(bit, cast(i64, (x >> cast(i64, bit)) > 1));
}

/// `2^top / x`, where `top` is the place of its highest bit.
Value reciprocal(Value x, Value top) {
  return saturated(twice_reciprocal(select(top <= kPoint, x << (kPoint - top), x >> (top - kPoint)) - kOne - 1) * 2);
}

/// Of a sum of at least 1 with `kSumBits` whole bits, with `kGapBits`. Half powers of two bring it near the fourth root
/// of a half, and a rational function does the rest.
Value logarithm(Value x, Value top) {
  constexpr int kOwnPoint = kPoint - kGapBits - 1;
  const double root = std::pow(2, 0.25);
  const auto power = [&](Value place, double more) {
    return (place + (kSumBits - kPoint)) * fraction(1, kOwnPoint) + fraction(more, kOwnPoint);
  };
  const Value lowered = times(x, fraction(std::sqrt(0.5)));
  const Value lower_top = select((lowered >> top) > 0, top, top - 1);
  const Value r = min(saturated(times(x << (kPoint - 1 - top), fraction(std::sqrt(0.5))) * 2),
                      saturated(x << (kPoint - 1 - lower_top)));
  const Value mean = (r + fraction(1 / root) + 1) >> 1;
  const Value gap = (r - fraction(1 / root)) * 2;
  const Value square = times(gap, gap);
  const Value above = times(gap, r) + times(times(gap, square), fraction(11 * root / 240));
  const Value below = times(mean, fraction(2 / root - root) + gap + times(square, fraction(root / 20))) +
                      times(gap, fraction(root / 4));
  const Value whole_part = times(max(power(top, 0.25), power(lower_top + 1, -0.25)), fraction(std::log(2)));
  return saturated((whole_part + times(halved(above, kGapBits + 1), saturated(twice_reciprocal(below) * 2))) * 2);
}

/// What a softmax of `i8` and its logarithm share.
class Powers {
 public:
  Powers(Numeric x, int64_t multiplier, int64_t shift) : x_(x), multiplier_(multiplier), shift_(shift) {
    if (x.dtype() != i8) fail("needs i8, not {}", x.describe());
    if (multiplier < 0 || multiplier > INT32_MAX || shift < 0 || shift > kPoint) fail("the factor is out of range");
    expect_rank_from(x, 1, "the input");
    table_ = local("powers", tabulate({256}, [&](const Values& i) {
                     return cast(i32, select(i[0] <= reach(), exponential(exponent(i[0]), kGapBits), 0));
                   }));
    const Values rows = without(x.shape(), x.rank() - 1);
    const Value k = axis("k", x.extent(x.rank() - 1));
    peak_ = local("max", tabulate(rows, [&](const Values& i) { return max_over(k, x.at(joined(i, {k}))); }));
    const auto term = [&](const Values& row) { return cast(i64, halved(at(joined(row, {k})), kSumBits)); };
    total_ = local("sum", tabulate(rows, [&](const Values& row) { return sum_over(k, term(row)); }));
    top_ = local("top", tabulate(rows, [&](const Values& row) { return top_bit(read(total_, row), 48); }));
  }

  /// An element that is further than this below its row's greatest counts for nothing.
  int64_t reach() const { return (int64_t{31} << (kPoint - kGapBits)) >> shift_; }
  Value gap(const Values& i) const { return clamp(cast(i32, of_row(peak_, i)) - cast(i32, x_.at(i)), 0, 255); }
  Value exponent(Value gap) const {
    return times(-cast(i64, min(gap, std::min<int64_t>(reach(), 255))) * (int64_t{1} << shift_), multiplier_);
  }
  Value at(const Values& i) const { return table_(whole(gap(i))); }
  Value top(const Values& i) const { return of_row(top_, i); }

  /// A tensor of `function(sum, the place of its highest bit)` for each row.
  Value for_rows(const char* name, Value (*function)(Value, Value)) const {
    return local(name, tabulate(without(x_.shape(), x_.rank() - 1),
                                [&](const Values& row) { return function(read(total_, row), read(top_, row)); }));
  }
  Value of_row(Value rows, const Values& i) const { return read(rows, without(i, x_.rank() - 1)); }

 private:
  Numeric x_;
  int64_t multiplier_;
  int64_t shift_;
  Value table_;
  Value peak_;
  Value total_;
  Value top_;
};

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
  if (type != i8 && type != i16) fail("gives i8 or i16, not {}", name_of(type));
  const Powers powers(x, multiplier, shift);
  const Value share = powers.for_rows("share", reciprocal);
  const int bits = 8 * size_of(type);
  return tabulate(x.shape(), [&](const Values& i) {
    const Value part = times(powers.of_row(share, i), cast(i64, powers.at(i)));
    return cast(type, min(halved(part, powers.top(i) + kSumBits - bits), (1 << bits) - 1) - (1 << (bits - 1)));
  });
}

Value fixed_log_softmax(Numeric x, int64_t multiplier, int64_t shift) {
  constexpr int kResultPoint = 4;
  const Powers powers(x, multiplier, shift);
  // A longer row than the sum's bits hold counts as the longest.
  const Value logarithms =
      powers.for_rows("log", [](Value sum, Value top) { return logarithm(min(sum, kOne), min(top, kPoint - 1)); });
  return tabulate(x.shape(), [&](const Values& i) {
    const Value gap = powers.gap(i);
    const Value steps = halved(powers.exponent(gap) - powers.of_row(logarithms, i), kPoint - kGapBits - kResultPoint);
    return cast(i8, select(gap <= powers.reach(), clamp(steps + INT8_MAX, INT8_MIN, INT8_MAX), INT8_MIN));
  });
}

Value fixed_divide(Numeric a, Numeric b, int64_t multiplier, int64_t shift) {
  constexpr int kBits = 17;
  if (a.dtype() != i32 || b.dtype() != i32) fail("needs i32, not {} and {}", a.describe(), b.describe());
  if (multiplier < 0 || multiplier > INT32_MAX || std::abs(shift) > kPoint) fail("the factor is out of range");
  const auto kept = [](Value x) { return cast(i64, clamp(x, 1 - (1 << kBits), (1 << kBits) - 1)); };
  const Value top =
      local("top", tabulate(b.shape(), [&](const Values& i) { return top_bit(abs(kept(b.at(i))), kBits); }));
  const Value share =
      local("share",
            tabulate(b.shape(), [&](const Values& i) { return reciprocal(max(abs(kept(b.at(i))), 1), read(top, i)); }));
  const Value signed_a = local("signed", select(b < 0, -kept(a), kept(a)));
  const Value spare = local("spare", tabulate(signed_a.shape(), [&](const Values& i) {
                              const Value x = read(signed_a, i);
                              return kPoint - top_bit(select(x < 0, -1 - x, x) * 2 + 1, kBits + 1);
                            }));
  return tabulate(signed_a.shape(), [&](const Values& i) {
    const Value x = read(signed_a, i);
    const Value scaled = times(times(x << read(spare, i), read_broadcast(share, i)), multiplier);
    const Value down = read_broadcast(top, i) + read(spare, i) - shift;
    const Value quotient = halved(scaled << clamp(-down, 0, kPoint), clamp(down, 0, 2 * kPoint));
    return cast(i32, clamp(select(read_broadcast(b, i) == 0, x * kOne, quotient), -(1 << 30), 1 << 30));
  });
}

}  // namespace tdsl::ops
