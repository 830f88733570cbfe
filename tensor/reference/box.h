// Arithmetic on a box of points at once.
#pragma once

#include <array>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/function_ref.h"
#include "tensor/ir/expr.h"

namespace tdsl::reference {

/// A box has at most this many points, so that its columns stay in cache, and each side is at least 2 long.
inline constexpr int kMaxSides = 14;
inline constexpr int64_t kMaxPoints = int64_t{1} << kMaxSides;

/// A set of a box's sides, one bit each. Side 0 is the innermost.
using Sides = uint32_t;

/// base + the sum of steps[side] * position along that side, with wrapping.
struct Affine {
  int64_t base = 0;
  std::array<int64_t, kMaxSides> steps{};
};

/// One value at every point of a box. It is stored only over the sides that it varies along.
struct Column {
  DType type = i64;
  Sides sides = 0;
  /// Dense over `sides`; or null, and `affine` gives the `i64` values.
  std::shared_ptr<std::byte> numbers;
  std::shared_ptr<const Affine> affine;

  bool is_uniform() const { return sides == 0; }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(numbers.get());
  }
};

using Columns = std::vector<Column>;

class Box {
 public:
  /// A box of one point. Columns must not outlive `memory`.
  explicit Box(std::pmr::memory_resource& memory) : memory_(&memory) {}

  /// Adds an outermost side of `length` points, unless that is 1, and gives first, first + 1, ... along it.
  Column grow(int64_t first, int64_t length);
  int rank() const { return rank_; }
  /// Removes all but the innermost `rank` sides.
  void shrink(int rank) { rank_ = rank; }
  Sides all_sides() const { return (Sides{1} << rank_) - 1; }
  int64_t size(Sides sides) const;

  Column integer(int64_t value, DType type = i64) const;
  Column real(double value, DType type) const;

  /// The same values, stored densely over `sides` as well as their own.
  Column spread(const Column& a, Sides sides = 0) const;

  Column unary(ir::Op op, const Column& a) const;
  Column binary(ir::Op op, const Column& a, const Column& b) const;
  Column cast(DType type, const Column& a) const;
  Column bitcast(DType type, const Column& a) const;
  Column select(const Column& condition, const Column& a, const Column& b) const;
  /// Combines with `op`, pairwise, along each side from number `rank` on.
  Column collapse(ir::Op op, Column a, int rank) const;
  /// The same for tuples. The box is shorter along that side while `combine` runs.
  Columns collapse(FunctionRef<Columns(Columns, const Columns&)> combine, Columns parts, int rank);

  /// Whether a `boolean` column has `value` anywhere.
  bool has(const Column& a, bool value) const;
  /// The least and the greatest of an `i64` column.
  std::pair<int64_t, int64_t> bounds(const Column& a) const;

  /// Offsets count elements, and must all be in bounds. `store` goes in row-major order; see `kernels::scatter`.
  Column load(const Array& array, const Column& offsets) const;
  void store(const Array& array, const Column& offsets, const Column& values, std::optional<ir::Op> combine = {}) const;

 private:
  Column allocate(DType type, Sides sides) const;
  Column from_affine(const Affine& form) const;
  Column tabulate(const Column& a) const;
  std::optional<Column> affine_binary(ir::Op op, const Column& a, const Column& b) const;
  /// The layout of a column that is dense over `sides`.
  Affine dense_layout(Sides sides) const;
  void copy(std::byte* to, const Affine& to_layout, const std::byte* from, const Affine& from_layout, Sides sides,
            int width) const;

  std::pmr::memory_resource* memory_;
  std::array<int64_t, kMaxSides> lengths_{};
  int rank_ = 0;
};

}  // namespace tdsl::reference
