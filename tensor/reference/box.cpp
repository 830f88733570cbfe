#include "tensor/reference/box.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "tensor/arith/meaning.h"
#include "tensor/array/strided.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/half.h"
#include "tensor/reference/kernels.h"

namespace tdsl::reference {
namespace {

using ir::Op;
using kernels::width_of;

constexpr bool includes(Sides sides, int side) { return ((sides >> side) & 1) != 0; }

std::optional<Affine> affine_form(const Column& a) {
  if (a.affine) return *a.affine;
  if (a.type == i64 && a.is_uniform()) return Affine{*a.data<int64_t>()};
  return std::nullopt;
}

/// a + b * factor
Affine scaled_sum(Affine a, const Affine& b, int64_t factor) {
  a.base = meaning::add(a.base, meaning::mul(b.base, factor));
  for (int side = 0; side < kMaxSides; ++side) {
    a.steps[side] = meaning::add(a.steps[side], meaning::mul(b.steps[side], factor));
  }
  return a;
}

}  // namespace

Column Box::grow(int64_t first, int64_t length) {
  Affine form{first};
  if (length > 1) {
    ensure(rank_ < kMaxSides, "a box keeps within its limit");
    lengths_[rank_] = length;
    form.steps[rank_++] = 1;
  }
  return from_affine(form);
}

int64_t Box::size(Sides sides) const {
  int64_t product = 1;
  for (; sides != 0; sides &= sides - 1) product *= lengths_[std::countr_zero(sides)];
  return product;
}

Column Box::allocate(DType type, Sides sides) const {
  const size_t bytes = size(sides) * width_of(type);
  // libstdc++'s pools of 8 and 24 bytes do not keep the default alignment of 16.
  constexpr size_t kAlignment = alignof(int64_t);
  const auto release = [memory = memory_, bytes](std::byte* block) { memory->deallocate(block, bytes, kAlignment); };
  return {type, sides, {static_cast<std::byte*>(memory_->allocate(bytes, kAlignment)), release}};
}

Column Box::integer(int64_t value, DType type) const {
  Column result = allocate(type, 0);
  kernels::cast(type, i64, result.numbers.get(), reinterpret_cast<const std::byte*>(&value), 1);
  return result;
}

Column Box::real(double value, DType type) const {
  Column result = allocate(type, 0);
  kernels::cast(type, f64, result.numbers.get(), reinterpret_cast<const std::byte*>(&value), 1);
  return result;
}

Column Box::from_affine(const Affine& form) const {
  Sides sides = 0;
  for (int side = 0; side < rank_; ++side) sides |= static_cast<Sides>(form.steps[side] != 0) << side;
  return sides == 0 ? integer(form.base) : Column{i64, sides, nullptr, std::make_shared<Affine>(form)};
}

Column Box::tabulate(const Column& a) const {
  Column result = allocate(i64, a.sides);
  auto* values = result.data<int64_t>();
  values[0] = a.affine->base;
  int64_t done = 1;
  for (int side = 0; side < rank_; ++side) {
    if (!includes(a.sides, side)) continue;
    const int64_t step = a.affine->steps[side];
    const int64_t end = done * lengths_[side];
    for (int64_t i = done; i < end; ++i) values[i] = meaning::add(values[i - done], step);
    done = end;
  }
  return result;
}

Affine Box::dense_layout(Sides sides) const {
  Affine layout;
  int64_t step = 1;
  for (int side = 0; side < rank_; ++side) {
    if (!includes(sides, side)) continue;
    layout.steps[side] = step;
    step *= lengths_[side];
  }
  return layout;
}

void Box::copy(std::byte* to, const Affine& to_layout, const std::byte* from, const Affine& from_layout, Sides sides,
               int width) const {
  std::array<CopyLoop, kMaxSides> loops;
  size_t count = 0;
  for (int side = 0; side < rank_; ++side) {
    if (includes(sides, side)) loops[count++] = {lengths_[side], to_layout.steps[side], from_layout.steps[side]};
  }
  copy_strided(to + to_layout.base * width, from + from_layout.base * width, width, std::span(loops).first(count));
}

Column Box::spread(const Column& a, Sides sides) const {
  if (a.affine) return spread(tabulate(a), sides);
  sides |= a.sides;
  if (sides == a.sides) return a;
  Column result = allocate(a.type, sides);
  copy(result.numbers.get(), dense_layout(sides), a.numbers.get(), dense_layout(a.sides), sides, width_of(a.type));
  return result;
}

Column Box::unary(Op op, const Column& a) const {
  if (op == Op::Neg && a.affine) return from_affine(scaled_sum({}, *a.affine, -1));
  Column result = allocate(a.type, a.sides);
  kernels::unary(op, a.type, result.numbers.get(), spread(a).numbers.get(), size(a.sides));
  return result;
}

std::optional<Column> Box::affine_binary(Op op, const Column& a, const Column& b) const {
  const std::optional<Affine> x = affine_form(a);
  const std::optional<Affine> y = affine_form(b);
  if (!x || !y) return std::nullopt;
  if (op == Op::Add || op == Op::Sub) return from_affine(scaled_sum(*x, *y, op == Op::Add ? 1 : -1));
  if (op == Op::Mul && b.is_uniform()) return from_affine(scaled_sum({}, *x, y->base));
  if (op == Op::Mul && a.is_uniform()) return from_affine(scaled_sum({}, *y, x->base));
  if ((op == Op::Div || op == Op::Mod) && b.is_uniform()) {
    // Within one period, the quotient is one number.
    const auto [least, greatest] = bounds(a);
    const int64_t quotient = meaning::div(least, y->base);
    if (y->base <= 0 || quotient != meaning::div(greatest, y->base)) return std::nullopt;
    return op == Op::Div ? integer(quotient) : from_affine(scaled_sum(*x, *y, meaning::neg(quotient)));
  }
  return std::nullopt;
}

Column Box::binary(Op op, const Column& a, const Column& b) const {
  if (a.affine || b.affine) {
    if (std::optional<Column> result = affine_binary(op, a, b)) return *std::move(result);
  }
  const Sides sides = a.sides | b.sides;
  Column result = allocate(ir::is_comparison(op) ? boolean : a.type, sides);
  kernels::binary(op, a.type, result.numbers.get(), spread(a, sides).numbers.get(), spread(b, sides).numbers.get(),
                  size(sides));
  return result;
}

Column Box::cast(DType type, const Column& a) const {
  if (type == a.type) return a;
  if (type == f32 && is_half(a.type)) return {type, a.sides, a.numbers};
  Column result = allocate(type, a.sides);
  kernels::cast(type, a.type, result.numbers.get(), spread(a).numbers.get(), size(a.sides));
  return result;
}

Column Box::bitcast(DType type, const Column& a) const {
  const Column from = spread(a);
  Column result = allocate(type, a.sides);
  const int64_t count = size(a.sides);
  if (size_of(type) != 2) {
    std::memcpy(result.numbers.get(), from.numbers.get(), count * size_of(type));
    return result;
  }
  for (int64_t i = 0; i < count; ++i) {
    const uint16_t bits = is_half(a.type) ? ir::half_bits(a.type, from.data<float>()[i]) : from.data<uint16_t>()[i];
    if (is_half(type)) {
      result.data<float>()[i] = ir::half_value(type, bits);
    } else {
      result.data<uint16_t>()[i] = bits;
    }
  }
  return result;
}

Column Box::select(const Column& condition, const Column& a, const Column& b) const {
  if (!has(condition, false)) return a;
  if (!has(condition, true)) return b;
  const Sides sides = condition.sides | a.sides | b.sides;
  Column result = allocate(a.type, sides);
  kernels::select(a.type, result.numbers.get(), spread(condition, sides).data<bool>(), spread(a, sides).numbers.get(),
                  spread(b, sides).numbers.get(), size(sides));
  return result;
}

Column Box::collapse(Op op, Column a, int rank) const {
  for (int side = rank_ - 1; side >= rank; --side) {
    const Column rows = spread(a, Sides{1} << side);
    const Sides rest = rows.sides & ~(Sides{1} << side);
    const int64_t row_size = size(rest);
    const int64_t row_bytes = row_size * width_of(rows.type);
    // Each round folds the last rows onto the first. An odd one in the middle waits for the next round.
    a = allocate(rows.type, rows.sides);
    std::byte* out = a.numbers.get();
    const std::byte* in = rows.numbers.get();
    for (int64_t count = lengths_[side]; count > 1; count -= count / 2, in = out) {
      const int64_t pairs = count / 2;
      kernels::binary(op, a.type, out, in, in + (count - pairs) * row_bytes, pairs * row_size);
      if (count % 2 != 0) std::memmove(out + pairs * row_bytes, in + pairs * row_bytes, row_bytes);
    }
    a.sides = rest;
  }
  return a;
}

Columns Box::collapse(FunctionRef<Columns(Columns, const Columns&)> combine, Columns parts, int rank) {
  for (int side = rank_ - 1; side >= rank; --side) {
    const Sides own = Sides{1} << side;
    // That side is outermost in every column, so a run of its rows shares their memory.
    const auto rows = [&](int64_t first, int64_t count) {
      Columns run = parts;
      for (Column& part : run) {
        const int64_t row_bytes = size(part.sides & ~own) * width_of(part.type);
        part.numbers = {part.numbers, part.numbers.get() + first * row_bytes};
        if (count == 1) part.sides &= ~own;
      }
      return run;
    };
    const int64_t length = lengths_[side];
    std::vector<Columns> odd_rows;
    for (int64_t count = length; count > 1; count /= 2) {
      for (Column& part : parts) part = spread(part, own);
      if (count % 2 != 0) odd_rows.push_back(rows(count - 1, 1));
      lengths_[side] = count / 2;
      parts = combine(rows(0, count / 2), rows(count / 2, count / 2));
    }
    for (const Columns& row : odd_rows) parts = combine(parts, row);
    lengths_[side] = length;
  }
  return parts;
}

bool Box::has(const Column& a, bool value) const {
  return std::memchr(a.numbers.get(), value ? 1 : 0, size(a.sides)) != nullptr;
}

std::pair<int64_t, int64_t> Box::bounds(const Column& a) const {
  if (a.affine) {
    int64_t least = a.affine->base;
    int64_t greatest = least;
    bool wraps = false;
    for (int side = 0; side < rank_ && !wraps; ++side) {
      int64_t reach = 0;
      int64_t& end = a.affine->steps[side] < 0 ? least : greatest;
      wraps = __builtin_mul_overflow(a.affine->steps[side], lengths_[side] - 1, &reach) ||
              __builtin_add_overflow(end, reach, &end);
    }
    if (!wraps) return {least, greatest};
  }
  const Column values = spread(a);
  const auto [least, greatest] = std::ranges::minmax(std::span(values.data<int64_t>(), size(a.sides)));
  return {least, greatest};
}

Column Box::load(const Array& array, const Column& offsets) const {
  Column result = allocate(array.dtype(), offsets.sides);
  if (offsets.affine && !is_half(array.dtype())) {
    copy(result.numbers.get(), dense_layout(offsets.sides), array.data(), *offsets.affine, offsets.sides,
         size_of(array.dtype()));
  } else {
    kernels::gather(result.numbers.get(), array, spread(offsets).data<int64_t>(), size(offsets.sides));
  }
  return result;
}

void Box::store(const Array& array, const Column& offsets, const Column& values, std::optional<Op> combine) const {
  // A strided copy takes the points in any order, so no two may share an offset.
  const auto distinct = [&] {
    int64_t reach = 0;
    for (int side = 0; side < rank_; ++side) {
      if (offsets.affine->steps[side] <= reach) return false;
      reach += offsets.affine->steps[side] * (lengths_[side] - 1);
    }
    return true;
  };
  if (offsets.affine && !combine && !is_half(array.dtype()) && distinct()) {
    copy(array.data(), *offsets.affine, spread(values).numbers.get(), dense_layout(values.sides), all_sides(),
         size_of(array.dtype()));
  } else {
    kernels::scatter(array, combine, spread(offsets, all_sides()).data<int64_t>(),
                     spread(values, all_sides()).numbers.get(), size(all_sides()));
  }
}

}  // namespace tdsl::reference
