// Elements of arrays as C++ numbers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "tdsl/dtype.h"

namespace tdsl {

/// Calls `body` with `std::type_identity<T>`, where T is what values of `type` are computed in: `float` for halves.
template <class Body>
decltype(auto) with_number_type(DType type, Body&& body) {
  switch (type) {
    case f16:
    case bf16:
    case f32: return body(std::type_identity<float>());
    case f64: return body(std::type_identity<double>());
    case i8: return body(std::type_identity<int8_t>());
    case i16: return body(std::type_identity<int16_t>());
    case i32: return body(std::type_identity<int32_t>());
    case i64: return body(std::type_identity<int64_t>());
    case u8: return body(std::type_identity<uint8_t>());
    case u16: return body(std::type_identity<uint16_t>());
    case u32: return body(std::type_identity<uint32_t>());
    case u64: return body(std::type_identity<uint64_t>());
    case boolean: break;
  }
  return body(std::type_identity<bool>());
}

inline constexpr int64_t kMaxArrayBytes = int64_t{1} << 36;

/// The number of elements. Throws `Error` for a negative extent, or more than `kMaxArrayBytes`.
int64_t checked_size(DType type, std::span<const int64_t> shape);

/// "f32[2, 3]"
std::string type_text(DType type, std::span<const int64_t> shape);

}  // namespace tdsl
