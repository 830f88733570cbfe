#include "tensor/arith/fold.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/arith/meaning.h"

namespace tdsl::ir {
namespace {

/// Calls `f` with a zero of the C++ type that computes in `type`. Halves compute in float, and bool in a byte.
template <class F>
Expr with_number_type(DType type, const F& f) {
  switch (type) {
    case f64: return f(double{});
    case i8: return f(int8_t{});
    case i16: return f(int16_t{});
    case i32: return f(int32_t{});
    case i64: return f(int64_t{});
    case u8:
    case boolean: return f(uint8_t{});
    case u16: return f(uint16_t{});
    case u32: return f(uint32_t{});
    case u64: return f(uint64_t{});
    default: return f(float{});
  }
}

template <class T>
T number_in(Expr constant) {
  return std::is_floating_point_v<T> ? static_cast<T>(constant.float_value()) : static_cast<T>(constant.int_value());
}

template <class T>
Expr constant_of(DType type, T value) {
  if constexpr (std::is_floating_point_v<T>) return real(type, value);
  return integer(type, static_cast<int64_t>(value));
}

std::optional<double> float_function(Op op, double a) {
  switch (op) {
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return meaning::sigmoid(a);
    case Op::Erf: return std::erf(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Atan: return std::atan(a);
    default: return std::nullopt;
  }
}

template <class T>
Expr fold_unary(Expr e, T a) {
  const DType type = e.dtype();
  if (e.is(Op::Cast)) {
    if (type == boolean) return truth(meaning::cast<bool>(a));
    return with_number_type(type, [&]<class To>(To) { return constant_of(type, meaning::cast<To>(a)); });
  }
  if (e.is(Op::Neg)) return constant_of(type, meaning::neg(a));
  if (e.is(Op::Abs)) return constant_of(type, meaning::abs(a));
  if (e.is(Op::Not)) return type == boolean ? truth(a == 0) : integer(type, ~e[0].int_value());
  const std::optional<double> value = float_function(e.op(), static_cast<double>(a));
  return value ? real(type, *value) : Expr();
}

template <class T>
Expr fold_binary(Expr e, T a, T b) {
  const auto result = [&](auto value) { return constant_of(e.dtype(), static_cast<T>(value)); };
  switch (e.op()) {
    case Op::Add: return result(meaning::add(a, b));
    case Op::Sub: return result(meaning::sub(a, b));
    case Op::Mul: return result(meaning::mul(a, b));
    case Op::Div: return result(meaning::div(a, b));
    case Op::Mod: return result(meaning::mod(a, b));
    case Op::Min: return result(meaning::min(a, b));
    case Op::Max: return result(meaning::max(a, b));
    case Op::Eq: return truth(a == b);
    case Op::Ne: return truth(a != b);
    case Op::Lt: return truth(a < b);
    case Op::Le: return truth(a <= b);
    default: break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    return result(std::pow(static_cast<double>(a), static_cast<double>(b)));
  } else {
    switch (e.op()) {
      case Op::And:
      case Op::BitAnd: return result(a & b);
      case Op::Or:
      case Op::BitOr: return result(a | b);
      case Op::BitXor: return result(a ^ b);
      case Op::Shl: return result(meaning::shl(a, b));
      case Op::Shr: return result(meaning::shr(a, b));
      default: return {};
    }
  }
}

}  // namespace

Expr fold_constants(Expr e) {
  if (!is_unary(e.op()) && !is_binary(e.op())) return {};
  if (!std::ranges::all_of(e.operands(), [](Expr operand) { return operand.is(Op::Constant); })) return {};
  return with_number_type(e[0].dtype(), [&]<class T>(T) {
    return is_unary(e.op()) ? fold_unary(e, number_in<T>(e[0]))
                            : fold_binary(e, number_in<T>(e[0]), number_in<T>(e[1]));
  });
}

Expr constant_at(const Array& array, int64_t index) {
  if (is_float(array.dtype())) return real(array.dtype(), array.as_double(index));
  return integer(array.dtype(), array.as_int(index));
}

}  // namespace tdsl::ir
