// DLPack's tensor as generated code sees it, on a target whose pointers may differ in size from this machine's.
#pragma once

#include <cstdint>

#include "tdsl/dtype.h"

namespace tdsl::codegen {

/// Where the fields of a `DLTensor` are, in bytes.
struct TensorLayout {
  constexpr explicit TensorLayout(int64_t pointer_bytes)
      : device_type(pointer_bytes),
        rank(pointer_bytes + 8),
        type(pointer_bytes + 12),
        shape(pointer_bytes + 16),
        strides(shape + pointer_bytes),
        byte_offset((strides + pointer_bytes + 7) / 8 * 8),
        size(byte_offset + 8) {}

  int64_t data = 0;
  int64_t device_type;
  int64_t rank;
  int64_t type;
  int64_t shape;
  int64_t strides;
  int64_t byte_offset;
  int64_t size;
};

inline constexpr int kDeviceCpu = 1;

constexpr int dlpack_code(DType type) {
  enum { kInt = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4, kBool = 6 };
  if (type == boolean) return kBool;
  if (type == bf16) return kBfloat;
  if (is_float(type)) return kFloat;
  return is_signed(type) ? kInt : kUnsigned;
}

/// A `DLDataType` of one lane, read as an `i32`.
constexpr int32_t dlpack_type(DType type) { return dlpack_code(type) | (8 * size_of(type)) << 8 | 1 << 16; }

}  // namespace tdsl::codegen
