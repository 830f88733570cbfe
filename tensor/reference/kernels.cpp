#include "tensor/reference/kernels.h"

#include <Eigen/Core>
#include <array>
#include <cstring>
#include <functional>

#include "tensor/arith/meaning.h"
#include "tensor/array/element.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/half.h"

namespace tdsl::reference::kernels {
namespace {

using ir::Op;

template <class T>
using Run = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;
template <class T>
using ConstRun = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;

/// The operands of one kernel, and where its results go.
template <class T>
struct Operands {
  std::byte* out;
  const T* a;
  const T* b;
  int64_t count;

  template <class F>
  void map(F f) const {
    auto* results = reinterpret_cast<decltype(f(T{}))*>(out);
    const Operands in = *this;  // Stores of bytes could otherwise change the members.
    for (int64_t i = 0; i < in.count; ++i) results[i] = f(in.a[i]);
  }

  template <class F>
  void zip(F f) const {
    auto* results = reinterpret_cast<decltype(f(T{}, T{}))*>(out);
    const Operands in = *this;
    for (int64_t i = 0; i < in.count; ++i) results[i] = f(in.a[i], in.b[i]);
  }
};

void undefined() { ensure(false, "the operation is defined on its type"); }

template <std::floating_point T>
void apply(Op op, const Operands<T>& x) {
  Run<T> out(reinterpret_cast<T*>(x.out), x.count);
  const ConstRun<T> a(x.a, x.count);
  const ConstRun<T> b(x.b, x.count);
  switch (op) {
    case Op::Neg: out = -a; return;
    case Op::Abs: out = a.abs(); return;
    case Op::Add: out = a + b; return;
    case Op::Sub: out = a - b; return;
    case Op::Mul: out = a * b; return;
    case Op::Div: out = a / b; return;
    // Eigen's own vector forms of these are approximate, or leave NaN open.
    case Op::Sqrt: return x.map([](T v) { return std::sqrt(v); });
    case Op::Floor: return x.map([](T v) { return std::floor(v); });
    case Op::Ceil: return x.map([](T v) { return std::ceil(v); });
    case Op::Round: return x.map([](T v) { return std::nearbyint(v); });
    case Op::Trunc: return x.map([](T v) { return std::trunc(v); });
    case Op::Exp: return x.map([](T v) { return std::exp(v); });
    case Op::Expm1: return x.map([](T v) { return std::expm1(v); });
    case Op::Log: return x.map([](T v) { return std::log(v); });
    case Op::Log1p: return x.map([](T v) { return std::log1p(v); });
    case Op::Tanh: return x.map([](T v) { return std::tanh(v); });
    case Op::Sigmoid: return x.map([](T v) { return meaning::sigmoid(v); });
    case Op::Erf: return x.map([](T v) { return std::erf(v); });
    case Op::Sin: return x.map([](T v) { return std::sin(v); });
    case Op::Cos: return x.map([](T v) { return std::cos(v); });
    case Op::Atan: return x.map([](T v) { return std::atan(v); });
    case Op::Mod: return x.zip([](T v, T w) { return meaning::mod(v, w); });
    case Op::Pow: return x.zip([](T v, T w) { return std::pow(v, w); });
    default: return undefined();
  }
}

template <std::integral T>
void apply(Op op, const Operands<T>& x) {
  switch (op) {
    case Op::Neg: return x.map([](T v) { return meaning::neg(v); });
    case Op::Abs: return x.map([](T v) { return meaning::abs(v); });
    case Op::Not: return x.map([](T v) { return static_cast<T>(~v); });
    case Op::Add: return x.zip([](T v, T w) { return meaning::add(v, w); });
    case Op::Sub: return x.zip([](T v, T w) { return meaning::sub(v, w); });
    case Op::Mul: return x.zip([](T v, T w) { return meaning::mul(v, w); });
    case Op::Div: return x.zip([](T v, T w) { return meaning::div(v, w); });
    case Op::Mod: return x.zip([](T v, T w) { return meaning::mod(v, w); });
    case Op::Shl: return x.zip([](T v, T w) { return meaning::shl(v, w); });
    case Op::Shr: return x.zip([](T v, T w) { return meaning::shr(v, w); });
    case Op::BitAnd: return x.zip(std::bit_and<T>());
    case Op::BitOr: return x.zip(std::bit_or<T>());
    case Op::BitXor: return x.zip(std::bit_xor<T>());
    default: return undefined();
  }
}

void apply(Op op, const Operands<bool>& x) {
  const Operands<uint8_t> bytes{x.out, reinterpret_cast<const uint8_t*>(x.a), reinterpret_cast<const uint8_t*>(x.b),
                                x.count};
  switch (op) {
    case Op::Not: return x.map(std::logical_not<bool>());
    case Op::And:
    case Op::BitAnd: return apply(Op::BitAnd, bytes);
    case Op::Or:
    case Op::BitOr: return apply(Op::BitOr, bytes);
    case Op::BitXor: return apply(Op::BitXor, bytes);
    default: return undefined();
  }
}

template <class T>
void apply_any(Op op, const Operands<T>& x) {
  switch (op) {
    case Op::Min: return x.zip([](T v, T w) { return meaning::min(v, w); });
    case Op::Max: return x.zip([](T v, T w) { return meaning::max(v, w); });
    case Op::Eq: return x.zip(std::equal_to<T>());
    case Op::Ne: return x.zip(std::not_equal_to<T>());
    case Op::Lt: return x.zip(std::less<T>());
    case Op::Le: return x.zip(std::less_equal<T>());
    default: return apply(op, x);
  }
}

/// For work that only moves numbers: calls `body` with an unsigned type of that many bytes.
template <class Body>
void with_width(int width, const Body& body) {
  switch (width) {
    case 1: return body(uint8_t{});
    case 2: return body(uint16_t{});
    case 4: return body(uint32_t{});
    default: return body(uint64_t{});
  }
}

template <class Bits>
Bits bits_at(const std::byte* numbers, int64_t index) {
  Bits bits;
  std::memcpy(&bits, numbers + index * sizeof(Bits), sizeof(Bits));
  return bits;
}

template <class Bits>
void set_bits(std::byte* numbers, int64_t index, Bits bits) {
  std::memcpy(numbers + index * sizeof(Bits), &bits, sizeof(Bits));
}

}  // namespace

void unary(Op op, DType type, std::byte* out, const std::byte* a, int64_t count) { binary(op, type, out, a, a, count); }

void binary(Op op, DType type, std::byte* out, const std::byte* a, const std::byte* b, int64_t count) {
  with_number_type(type, [&]<class T>(std::type_identity<T>) {
    apply_any(op, Operands<T>{out, reinterpret_cast<const T*>(a), reinterpret_cast<const T*>(b), count});
  });
  if (!ir::is_comparison(op)) round_to(type, out, count);
}

void cast(DType to, DType from, std::byte* out, const std::byte* a, int64_t count) {
  with_number_type(from, [&]<class From>(std::type_identity<From>) {
    const Operands<From> x{out, reinterpret_cast<const From*>(a), nullptr, count};
    with_number_type(to, [&]<class To>(std::type_identity<To>) { x.map([](From v) { return meaning::cast<To>(v); }); });
  });
  round_to(to, out, count);
}

void select(DType type, std::byte* out, const bool* condition, const std::byte* a, const std::byte* b, int64_t count) {
  with_width(width_of(type), [=]<class Bits>(Bits) {
    for (int64_t i = 0; i < count; ++i) {
      const Bits if_true = bits_at<Bits>(a, i);
      const Bits if_false = bits_at<Bits>(b, i);
      set_bits(out, i, condition[i] ? if_true : if_false);
    }
  });
}

void round_to(DType type, std::byte* numbers, int64_t count) {
  if (!is_half(type)) return;
  for (float& number : std::span(reinterpret_cast<float*>(numbers), count)) {
    number = ir::half_value(type, ir::half_bits(type, number));
  }
}

void gather(std::byte* out, const Array& array, const int64_t* offsets, int64_t count) {
  const DType type = array.dtype();
  if (is_half(type)) {
    for (int64_t i = 0; i < count; ++i) set_bits(out, i, ir::half_value(type, array.data<uint16_t>()[offsets[i]]));
    return;
  }
  with_width(size_of(type), [=, elements = array.data()]<class Bits>(Bits) {
    for (int64_t i = 0; i < count; ++i) set_bits(out, i, bits_at<Bits>(elements, offsets[i]));
  });
}

void scatter(const Array& array, std::optional<Op> op, const int64_t* offsets, const std::byte* updates,
             int64_t count) {
  const DType type = array.dtype();
  const int width = width_of(type);
  alignas(8) std::array<std::byte, 8> combined{};
  for (int64_t i = 0; i < count; ++i) {
    const std::byte* number = updates + i * width;
    if (op) {
      gather(combined.data(), array, offsets + i, 1);
      binary(*op, type, combined.data(), combined.data(), number, 1);
      number = combined.data();
    }
    if (is_half(type)) {
      array.data<uint16_t>()[offsets[i]] = ir::half_bits(type, bits_at<float>(number, 0));
    } else {
      std::memcpy(array.data() + offsets[i] * width, number, width);
    }
  }
}

}  // namespace tdsl::reference::kernels
