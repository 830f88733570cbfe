// GGUF's quantised blocks, in which a run of weights shares its scales.
#include <algorithm>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// The fields of one block, by their offsets in bytes. Whole numbers come as `i32`.
struct Block {
  Value bytes;
  Value start;

  Value byte(Value offset) const { return cast(i32, bytes(start + offset)); }
  Value signed_byte(Value offset) const { return cast(i32, cast(i8, bytes(start + offset))); }
  Value pair(Value offset) const { return byte(offset) | (byte(offset + 1) << 8); }
  Value half(Value offset) const { return cast(f32, bitcast(cast(u16, pair(offset)), f16)); }
  Value single(Value offset) const { return bitcast(pair(offset) | (pair(offset + 2) << 16), f32); }
  /// Field `j` of `bits` bits. Each `run` bytes hold `run` fields in their lowest bits, the next `run` above, and so
  /// on.
  Value field(int offset, int bits, int run, Value j) const {
    const int planes = 8 / bits;
    return (byte(offset + j / (run * planes) * run + j % run) >> cast(i32, j / run % planes * bits)) &
           ((1 << bits) - 1);
  }
};

Value real(Value number) { return cast(f32, number); }

Value five_bits(const Block& b, int offset, Value j) {
  return b.field(offset + 4, 4, 16, j) | (b.field(offset, 1, 1, j) << 4);
}

/// Q4_K and Q5_K have a scale and a minimum of six bits for each 32 weights.
Value with_six_bit_scales(const Block& b, Value j, Value code) {
  const Value g = j / 32;
  const auto six_bits = [&](int low, int shift) {
    const Value early = b.byte(low + g % 4);
    return real(select(g < 4, early & 63, ((b.byte(12 + g % 4) >> shift) & 15) | ((early >> 6) << 4)));
  };
  return b.half(0) * six_bits(4, 0) * real(code) - b.half(2) * six_bits(8, 4);
}

Value nonlinear(Value code) {
  const Ints levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  return real(Value(levels))(whole(code));
}

Value small_float(Value code, const char* format) {
  return call("decode_float", {{"", cast(u8, code)}, {"format", format}});
}

/// Five digits of base 3 share a byte, as a fraction of 256.
Value ternary(const Block& b, Value j) {
  const Value place = select(j < 160, j % 32, select(j < 240, 32 + j % 16, 48 + j % 4));
  const Value digit = select(j < 160, j / 32, select(j < 240, (j - 160) / 16, (j - 240) / 4));
  const Value power = cast(i32, Value(Ints{1, 3, 9, 27, 81}))(clamp(digit, 0, 4));
  return b.half(52) * real((((b.byte(place) * power) & 255) * 3 >> 8) - 1);
}

struct Format {
  std::string_view name;
  int weights;
  int bytes;
  Value (*decode)(const Block& b, Value j);
};

constexpr Format kFormats[] = {
    {"q1_0", 128, 18, [](const Block& b, Value j) { return b.half(0) * real(2 * b.field(2, 1, 1, j) - 1); }},
    {"q2_0", 64, 18, [](const Block& b, Value j) { return b.half(0) * real(b.field(2, 2, 1, j) - 1); }},
    {"q4_0", 32, 18, [](const Block& b, Value j) { return b.half(0) * real(b.field(2, 4, 16, j) - 8); }},
    {"q4_1", 32, 20, [](const Block& b, Value j) { return b.half(0) * real(b.field(4, 4, 16, j)) + b.half(2); }},
    {"q5_0", 32, 22, [](const Block& b, Value j) { return b.half(0) * real(five_bits(b, 2, j) - 16); }},
    {"q5_1", 32, 24, [](const Block& b, Value j) { return b.half(0) * real(five_bits(b, 4, j)) + b.half(2); }},
    {"q8_0", 32, 34, [](const Block& b, Value j) { return b.half(0) * real(b.signed_byte(2 + j)); }},
    {"q8_1", 32, 36, [](const Block& b, Value j) { return b.half(0) * real(b.signed_byte(4 + j)); }},
    {"q2_k", 256, 84,
     [](const Block& b, Value j) {
       const Value both = b.byte(j / 16);
       return b.half(80) * real(both & 15) * real(b.field(16, 2, 32, j)) - b.half(82) * real(both >> 4);
     }},
    {"q3_k", 256, 110,
     [](const Block& b, Value j) {
       const Value scale = (b.field(96, 4, 8, j / 16) | (b.field(104, 2, 4, j / 16) << 4)) - 32;
       return b.half(108) * real(scale) * real((b.field(32, 2, 32, j) | (b.field(0, 1, 32, j) << 2)) - 4);
     }},
    {"q4_k", 256, 144, [](const Block& b, Value j) { return with_six_bit_scales(b, j, b.field(16, 4, 32, j)); }},
    {"q5_k", 256, 176,
     [](const Block& b, Value j) {
       return with_six_bit_scales(b, j, b.field(48, 4, 32, j) | (b.field(16, 1, 32, j) << 4));
     }},
    {"q6_k", 256, 210,
     [](const Block& b, Value j) {
       const Value code = b.field(0, 4, 64, j) | (b.field(128, 2, 32, j) << 4);
       return b.half(208) * real(b.signed_byte(192 + j / 16)) * real(code - 32);
     }},
    {"q8_k", 256, 292, [](const Block& b, Value j) { return b.single(0) * real(b.signed_byte(4 + j)); }},
    {"iq4_nl", 32, 18, [](const Block& b, Value j) { return b.half(0) * nonlinear(b.field(2, 4, 16, j)); }},
    {"iq4_xs", 256, 136,
     [](const Block& b, Value j) {
       const Value scale = (b.field(4, 4, 1, j / 32) | (b.field(2, 2, 1, j / 32) << 4)) - 32;
       return b.half(0) * real(scale) * nonlinear(b.field(8, 4, 16, j));
     }},
    {"tq1_0", 256, 54, ternary},
    {"tq2_0", 256, 66, [](const Block& b, Value j) { return b.half(64) * real(b.field(0, 2, 32, j) - 1); }},
    {"mxfp4", 32, 17,
     [](const Block& b, Value j) {
       // Here the greatest exponent is a number, not NaN.
       const Value scale = small_float(min(b.byte(0), 254), "e8m0");
       return scale * (small_float(b.field(1, 4, 16, j), "e2m1") * select(b.byte(0) == 255, 2.0, 1.0));
     }},
    {"nvfp4", 64, 36,
     [](const Block& b, Value j) {
       const Value code = b.byte(j / 16);
       const Value scale = select((code & 127) == 127, real(code >> 7) * 480, small_float(code & 127, "e4m3fn"));
       return scale * small_float(b.field(4, 4, 8, j), "e2m1");
     }},
};

Value dequantize_blocks(Numeric x, Value extents, std::string_view name) {
  if (x.dtype() != u8 || x.rank() != 1) fail("needs a vector of u8, not {}", x.describe());
  const Format& format = *std::ranges::find(kFormats, name, &Format::name);
  const Values shape = wholes(extents);
  if (shape.empty()) fail("the shape needs an axis");
  const Value count = whole(product(shape) / format.weights);
  const Value bytes = require(
      x, shape.back() % format.weights == 0 && x.extent(0) == count * format.bytes,
      fmt::format("dequantize_blocks: {} is not {} in whole blocks of {}", x.describe(), describe(shape), name));
  const Value weights = tabulate({count, format.weights},
                                 [&](const Values& i) { return format.decode({bytes, i[0] * format.bytes}, i[1]); });
  return reshape(local("blocks", weights), shape);
}

}  // namespace

Operators block_operators() {
  return {
      {"dequantize_blocks(x, shape; "
       "format=q4_0|q4_1|q5_0|q5_1|q8_0|q8_1|q1_0|q2_0|q2_k|q3_k|q4_k|q5_k|q6_k|q8_k|iq4_nl|"
       "iq4_xs|tq1_0|tq2_0|mxfp4|nvfp4)",
       "The `f32` tensor that a vector of bytes holds in one of GGUF's formats. Its last axis is whole blocks.",
       dequantize_blocks},
  };
}

}  // namespace tdsl::ops
