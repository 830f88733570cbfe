// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tdsl {

enum class DType : uint8_t { f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean };
using enum DType;

constexpr bool is_float(DType type) { return type <= f64; }
constexpr bool is_half(DType type) { return type <= bf16; }
constexpr bool is_signed(DType type) { return type >= i8 && type <= i64; }
constexpr bool is_unsigned(DType type) { return type >= u8 && type <= u64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }

/// Bytes that one element takes in memory. A `boolean` takes one.
constexpr int size_of(DType type) {
  constexpr int kSizes[] = {2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kSizes[static_cast<int>(type)];
}

/// The type's name in the language: "f32", "bool".
std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);

}  // namespace tdsl
