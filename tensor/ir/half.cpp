#include "tensor/ir/half.h"

#include <bit>
#include <cmath>

namespace tdsl::ir {
namespace {

constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kSmallestNormalF16 = 0x38800000;  // 2^-14
constexpr uint32_t kPastLargestF16 = 0x477ff000;     // 65520, which rounds to infinity
constexpr uint32_t kBiasDifference = (127 - 15) << 23;

/// Drops the low `count` bits, rounding to nearest, ties to even.
uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

uint32_t f16_magnitude(uint32_t bits) {
  if (bits > kInfinity) return 0x7e00;
  if (bits >= kPastLargestF16) return 0x7c00;
  if (bits >= kSmallestNormalF16) return round_off(bits - kBiasDifference, 13);
  // The spacing of f32 just above 0.5 is that of f16's subnormals, so the addition does the rounding.
  return std::bit_cast<uint32_t>(std::bit_cast<float>(bits) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
}

uint32_t bf16_magnitude(uint32_t bits) { return bits > kInfinity ? 0x7fc0 : round_off(bits, 16); }

}  // namespace

uint16_t half_bits(DType type, float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fffffff;
  return static_cast<uint16_t>(((bits >> 16) & 0x8000) |
                               (type == f16 ? f16_magnitude(magnitude) : bf16_magnitude(magnitude)));
}

float half_value(DType type, uint16_t bits) {
  if (type == bf16) return std::bit_cast<float>(uint32_t{bits} << 16);
  const uint32_t rest = bits & 0x7fffU;
  const float magnitude = rest < 0x400     ? static_cast<float>(rest) * 0x1p-24F
                          : rest >= 0x7c00 ? std::bit_cast<float>(kInfinity | (rest << 13))
                                           : std::bit_cast<float>((rest << 13) + kBiasDifference);
  return std::copysign(magnitude, (bits & 0x8000) != 0 ? -1.0F : 1.0F);
}

}  // namespace tdsl::ir
