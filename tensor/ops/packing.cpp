// Numbers in fewer bits than any element type has: packed codes, and floats of 8 and 4 bits.
#include <algorithm>
#include <bit>
#include <cmath>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// Codes below `radix`, of which each `group` makes one number. Those lie end to end in words, low bits first.
struct Packing {
  int64_t radix;
  int64_t group;
  int word_bits;
  /// The bits of one such number.
  int width = 0;
  /// Each code's weight in it.
  Ints powers;

  Packing(int64_t radix, int64_t group, DType word) : radix(radix), group(group), word_bits(8 * size_of(word)) {
    if (word != u8 && word != u16 && word != u32) fail("the words must be u8, u16 or u32, not {}", name_of(word));
    if (radix < 2 || radix > 256 || group < 1) fail("the radix must be 2 to 256, and the group positive");
    int64_t power = 1;
    for (int64_t g = 0; g < group; ++g) {
      powers.push_back(power);
      if (__builtin_mul_overflow(power, radix, &power)) fail("{} codes below {} do not fit in 63 bits", group, radix);
    }
    width = static_cast<int>(std::bit_width(static_cast<uint64_t>(power - 1)));
  }

  Value words_for(Value codes) const { return ceil_div(ceil_div(codes, group) * width, word_bits); }
  Value weight(Value digit) const { return group == 1 ? cast(u64, 1) : cast(u64, Value(powers))(digit); }
};

/// `x` moved up by a number of bits, or down if that is negative.
Value shifted(Value x, Value bits) { return select(bits >= 0, x << cast(u64, bits), x >> cast(u64, -bits)); }

Value pack(Numeric x, int64_t radix, int64_t group, int64_t along, DType word) {
  if (x.dtype() != u8) fail("the codes must be u8, not {}", x.describe());
  const Packing packing(radix, group, word);
  const int a = position_of(along, x.rank());
  const Value codes = require(x, all(x <= radix - 1), fmt::format("pack: a code is not below {}", radix));
  return tabulate(replaced(x.shape(), a, packing.words_for(x.extent(a))), [&](const Values& i) {
    const Value overlapping = axis("k", packing.word_bits / packing.width + 2);
    const Value digit = axis("digit", group);
    const Value number = i[a] * packing.word_bits / packing.width + overlapping;
    const Value place = number * group + digit;
    const Value value = sum_over(
        digit, select(place < x.extent(a), cast(u64, codes.at(replaced(i, a, place))), 0) * packing.weight(digit));
    const Value offset = number * packing.width - i[a] * packing.word_bits;
    return cast(word, sum_over(overlapping, select(offset < packing.word_bits, shifted(value, offset), 0)));
  });
}

Value unpack(Numeric x, Value count, int64_t radix, int64_t group, int64_t along) {
  const Packing packing(radix, group, x.dtype());
  const int a = position_of(along, x.rank());
  const Value codes = whole(sole(count, "the count"));
  const Value words = require(x, codes >= 0 && packing.words_for(codes) == x.extent(a),
                              "unpack: the words are not as many as the codes need");
  return tabulate(replaced(x.shape(), a, codes), [&](const Values& i) {
    const Value bit = i[a] / group * packing.width;
    const auto word = [&](int n) { return words.at(replaced(i, a, bit / packing.word_bits + n)); };
    Value number = word(0) >> cast(x.dtype(), bit % packing.word_bits);
    for (int n = 1; packing.word_bits % packing.width != 0 && n < packing.width / packing.word_bits + 2; ++n) {
      const Value offset = n * packing.word_bits - bit % packing.word_bits;
      number = cast(u64, number) | select(offset < packing.width, cast(u64, word(n)) << cast(u64, offset), 0);
    }
    number = number & static_cast<int64_t>((uint64_t{1} << packing.width) - 1);
    if (std::has_single_bit(static_cast<uint64_t>(radix)) && group == 1) return cast(u8, number);
    number = cast(u64, number);
    number =
        require(number, number < packing.powers.back() * radix, "unpack: a number is past what its codes can make");
    return cast(u8, number / packing.weight(i[a] % group) % radix);
  });
}

/// A small float. Its codes without the sign are in the order of their magnitudes.
struct Minifloat {
  std::string_view name;
  int sign;
  int mantissa_bits;
  int bias;
  int largest;
  /// What stands for NaN; the sign bit alone in a format that has no -0 or no NaN.
  int nan;
  /// What too large a number becomes, unless it saturates.
  int overflow;

  bool has_nan() const { return overflow != largest; }
  bool has_negative_zero() const { return nan != sign || !has_nan(); }

  double decode(int code) const {
    if (sign == 0) return code == nan ? kNan : std::ldexp(1.0, code - bias);
    const int size = code & (sign - 1);
    if (code == sign && !has_negative_zero()) return kNan;
    const int exponent = size >> mantissa_bits;
    const int mantissa = (size & ((1 << mantissa_bits) - 1)) + (exponent > 0 ? 1 << mantissa_bits : 0);
    const double finite = std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
    const double magnitude = size <= largest ? finite : size == overflow && overflow != nan ? kInf : kNan;
    return (code & sign) != 0 ? -magnitude : magnitude;
  }
};

constexpr Minifloat kMinifloats[] = {
    {"e4m3fn", 0x80, 3, 7, 0x7e, 0x7f, 0x7f}, {"e4m3fnuz", 0x80, 3, 8, 0x7f, 0x80, 0x80},
    {"e5m2", 0x80, 2, 15, 0x7b, 0x7e, 0x7c},  {"e5m2fnuz", 0x80, 2, 16, 0x7f, 0x80, 0x80},
    {"e2m1", 0x8, 1, 1, 0x7, 0x8, 0x7},       {"e8m0", 0, 0, 127, 0xfe, 0xff, 0xff},
};

const Minifloat& minifloat(std::string_view name) { return *std::ranges::find(kMinifloats, name, &Minifloat::name); }

Value decode_float(Numeric codes, std::string_view format) {
  if (codes.dtype() != u8) fail("the codes must be u8, not {}", codes.describe());
  const Array table(f32, {256});
  for (int code = 0; code < 256; ++code) table.data<float>()[code] = static_cast<float>(minifloat(format).decode(code));
  const Value values = local("values", constant(table));
  return tabulate(codes.shape(), [&](const Values& i) { return values(whole(read(codes, i))); });
}

Value encode_float(Real x, std::string_view name, bool saturate, std::string_view rounding) {
  const Minifloat& format = minifloat(name);
  constexpr int kMantissaBits = 52;
  constexpr int kBias = 1023;
  return tabulate(x.shape(), [&](const Values& i) {
    const Value value = cast(f64, read(x, i));
    const Value size = min(abs(value), 0x1p200);
    const Value least = (format.sign == 0 ? 0 : 1) - format.bias;
    const Value exponent = max((bitcast(size, i64) >> kMantissaBits) - kBias, least);
    const Value steps = size * bitcast((kBias + format.mantissa_bits - exponent) << kMantissaBits, f64);
    const Value nearest = format.sign == 0 ? floor(steps + 0.5) : round(steps);
    const Value rounded = rounding == "up" ? ceil(steps) : rounding == "down" ? floor(steps) : nearest;
    // A mantissa that rounds up to the next power of two carries into the exponent.
    Value code = ((exponent + format.bias - 1) << format.mantissa_bits) + cast(i64, rounded);
    if (format.sign == 0) code = select(steps < 1, saturate ? 0 : format.nan, code);
    code = select(code > format.largest, saturate ? format.largest : format.overflow, code);
    code = select(isnan(value), format.nan, code);
    const Value is_signed = signbit(value) && (format.has_negative_zero() ? Value(true) : code != 0);
    return cast(u8, select(is_signed, code | format.sign, code));
  });
}

}  // namespace

Operators packing_operators() {
  return {
      {"pack_codes(x; radix, group=1, axis=-1, dtype=u8)",
       "Packs `u8` codes below `radix` into words along an axis, low bits first. Each `group` of them makes one "
       "number, which takes as few bits as it can. With a radix of 16, two neighbours share a byte.",
       pack},
      {"unpack_codes(x, count; radix, group=1, axis=-1)", "The `count` codes that `pack_codes` packed.", unpack},
      {"encode_float(x; format=e4m3fn|e4m3fnuz|e5m2|e5m2fnuz|e2m1|e8m0, saturate=true, rounding=nearest|up|down)",
       "The bits, as `u8`, of a float of 8 or 4 bits. `up` rounds away from zero. Too large a number becomes the "
       "largest if `saturate`, else infinity or NaN.",
       encode_float},
      {"decode_float(x; format=e4m3fn|e4m3fnuz|e5m2|e5m2fnuz|e2m1|e8m0)", "The `f32` that such bits stand for.",
       decode_float},
  };
}

}  // namespace tdsl::ops
