// Each operation over a flat run of numbers. Half floats are held as `float`, and rounded to their type by `round_to`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tdsl/array.h"
#include "tensor/ir/expr.h"

namespace tdsl::reference::kernels {

/// The bytes that one number takes here.
constexpr int width_of(DType type) { return is_half(type) ? 4 : size_of(type); }

/// `type` is that of the operands.
void unary(ir::Op op, DType type, std::byte* out, const std::byte* a, int64_t count);
void binary(ir::Op op, DType type, std::byte* out, const std::byte* a, const std::byte* b, int64_t count);
void cast(DType to, DType from, std::byte* out, const std::byte* a, int64_t count);
void select(DType type, std::byte* out, const bool* condition, const std::byte* a, const std::byte* b, int64_t count);

/// Does nothing unless `type` is a half float.
void round_to(DType type, std::byte* numbers, int64_t count);

void gather(std::byte* out, const Array& array, const int64_t* offsets, int64_t count);
/// In order, each element at an offset becomes `op` of itself and its update; without `op`, the update.
void scatter(const Array& array, std::optional<ir::Op> op, const int64_t* offsets, const std::byte* updates,
             int64_t count);

}  // namespace tdsl::reference::kernels
