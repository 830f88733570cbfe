#include "tensor/export/arithmetic.h"

#include <cmath>
#include <numbers>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"

namespace tdsl::onnx_export {
namespace {

using ir::Expr;
using ir::Op;

Field is_zero(const Fields& f, const Field& a) { return f.test("Equal", {a, f.integer(0, a.type)}); }
Field is_negative(const Fields& f, const Field& a) { return f.test("Less", {a, f.integer(0, a.type)}); }

/// A node on two integers as `u64`.
Field as_unsigned(const Fields& f, std::string_view op, Field a, Field b, const Attributes& attributes = {}) {
  for (Field* operand : {&a, &b}) operand->name = f.cast(operand->name, carrier_of(operand->type), u64);
  Field result = f.apply(op, {a, b}, a.type, attributes);
  result.name = f.cast(result.name, u64, carrier_of(a.type));
  return result;
}

Field divide_integers(const Fields& f, Expr e, const Field& a, const Field& b) {
  const DType type = a.type;
  const Field zero = f.integer(0, type);
  const Field one = f.integer(1, type);
  const bool is_plain = ir::constant_value(e[1]) > 0;
  // Dividing by 0 is an error to an engine, and the least integer over -1 may stop it.
  const Field minus_one = f.test("Equal", {b, f.integer(is_signed(type) ? -1 : 0, type)});
  const Field divisor = is_plain ? b : f.select(f.test("Or", {is_zero(f, b), minus_one}), one, b);
  const char* op = e.is(Op::Mod) ? "Mod" : "Div";
  Field result = type == u64 ? as_unsigned(f, op, a, divisor) : f.apply(op, {a, divisor});
  if (e.is(Op::Mod)) return result;

  if (is_signed(type) && !(is_plain && ir::range_of(e[0]).lo >= 0)) {
    // ONNX rounds toward zero, which is too high where what is left has not the divisor's sign.
    const Field rest = f.apply("Sub", {a, f.apply("Mul", {result, divisor})});
    const Field too_high = is_plain
                               ? is_negative(f, rest)
                               : f.select(is_negative(f, divisor), f.test("Less", {zero, rest}), is_negative(f, rest));
    result = f.apply("Sub", {result, f.convert(too_high, type)});
  }
  if (is_plain) return result;
  return f.select(is_zero(f, b), zero, f.select(minus_one, narrowed(f, f.apply("Neg", {a})), result));
}

Field float_remainder(const Fields& f, const Field& a, const Field& b) {
  const Field rest = f.apply("Mod", {a, b}, {}, {{"fmod", int64_t{1}}});
  const Field wrong_sign =
      f.select(is_negative(f, b), f.test("Less", {f.integer(0, a.type), rest}), is_negative(f, rest));
  return f.select(wrong_sign, f.apply("Add", {rest, b}), rest);
}

Field shift(const Fields& f, Op op, const Field& a, const Field& count) {
  const DType type = a.type;
  const Field zero = f.integer(0, type);
  const Field in_range = f.test("And", {f.test("LessOrEqual", {zero, count}),
                                        f.test("Less", {count, f.integer(int64_t{8} * size_of(type), type)})});
  const Field safe_count = f.select(in_range, count, zero);
  const auto shifted = [&](const Field& bits) {
    const std::string direction = op == Op::Shl ? "LEFT" : "RIGHT";
    return f.select(in_range, as_unsigned(f, "BitShift", bits, safe_count, {{"direction", direction}}), zero);
  };
  if (op == Op::Shl || is_unsigned(type)) return shifted(a);
  // ONNX shifts only unsigned numbers, so a negative one is complemented before and after.
  const Field sign = f.apply("Neg", {f.convert(is_negative(f, a), type)});
  return f.apply("BitwiseXor", {shifted(f.apply("BitwiseXor", {a, sign})), sign});
}

Field saturate(const Fields& f, const Field& a, DType type) {
  const int bits = 8 * size_of(type) - (is_signed(type) ? 1 : 0);
  const Field too_high = f.test("LessOrEqual", {f.real(std::ldexp(1.0, bits), carrier_of(a.type)), a});
  const Field least = f.real(is_signed(type) ? -std::ldexp(1.0, bits) : 0, carrier_of(a.type));
  Field safe = f.apply("Max", {a, least});
  safe = f.select(f.test("Or", {too_high, f.test("IsNaN", {a})}), f.integer(0, a.type), safe);
  const DType whole = type == u64 ? u64 : carrier_of(type);
  const Name converted = f.cast(f.cast(safe.name, carrier_of(a.type), whole), whole, carrier_of(type));
  return f.select(too_high, f.real(INFINITY, type), {converted, type, safe.layout});
}

Field cast(const Fields& f, const Field& a, DType type) {
  if (type == boolean) return a.type == boolean ? a : f.test("Not", {is_zero(f, a)});
  if (is_float(a.type) && is_integer(type)) return saturate(f, a, type);
  if (a.type == u64 && is_float(type)) {
    return narrowed(f, {f.cast(f.cast(a.name, i64, u64), u64, carrier_of(type)), type, a.layout});
  }
  const bool fits = a.type == boolean || (is_unsigned(a.type) && is_integer(type) && size_of(a.type) < size_of(type));
  return fits ? f.convert(a, type) : narrowed(f, f.convert(a, type));
}

/// Near 0, exp(x) - 1 cancels; tanh(x / 2) * (exp(x) + 1) is equal, and does not.
Field expm1(const Fields& f, const Field& a) {
  const Field half = f.real(0.5, a.type);
  const Field one = f.real(1, a.type);
  const Field power = f.apply("Exp", {a});
  const Field near = f.apply("Mul", {f.apply("Tanh", {f.apply("Mul", {a, half})}), f.apply("Add", {power, one})});
  const Field is_near = f.test("Less", {f.apply("Abs", {a}), half});
  return f.select(is_near, near, f.apply("Sub", {power, one}));
}

/// The rounding of 1 + x is made good by the factor x / ((1 + x) - 1).
Field log1p(const Fields& f, const Field& a) {
  const Field one = f.real(1, a.type);
  const Field sum = f.apply("Add", {a, one});
  const Field value = f.apply("Mul", {f.apply("Log", {sum}), f.apply("Div", {a, f.apply("Sub", {sum, one})})});
  return f.select(f.test("Or", {f.test("Equal", {sum, one}), f.test("Equal", {a, f.real(INFINITY, a.type)})}), a,
                  value);
}

/// 1 - 2 sin(x / 2)^2, for ONNX Runtime 1.24, which has Sin but not Cos in f64.
Field cosine(const Fields& f, const Field& a) {
  const Field sine = f.apply("Sin", {f.apply("Mul", {a, f.real(0.5, f64)})});
  return f.apply("Sub", {f.real(1, f64), f.apply("Mul", {f.apply("Add", {sine, sine}), sine})});
}

/// The ONNX operator that means the same, on the carrier.
const char* direct_operator(Op op, DType type) {
  const bool logical = type == boolean;
  switch (op) {
    case Op::Neg: return "Neg";
    case Op::Not: return logical ? "Not" : "BitwiseNot";
    case Op::Abs: return is_unsigned(type) ? "Identity" : "Abs";
    case Op::Sqrt: return "Sqrt";
    case Op::Floor: return "Floor";
    case Op::Ceil: return "Ceil";
    case Op::Round: return "Round";
    case Op::Exp: return "Exp";
    case Op::Log: return "Log";
    case Op::Tanh: return "Tanh";
    case Op::Sigmoid: return "Sigmoid";
    case Op::Erf: return "Erf";
    case Op::Sin: return "Sin";
    case Op::Cos: return "Cos";
    case Op::Atan: return "Atan";
    case Op::Add: return "Add";
    case Op::Sub: return "Sub";
    case Op::Mul: return "Mul";
    case Op::Div: return "Div";
    case Op::Pow: return "Pow";
    case Op::Min: return logical ? "And" : "Min";
    case Op::Max: return logical ? "Or" : "Max";
    case Op::And:
    case Op::BitAnd: return logical ? "And" : "BitwiseAnd";
    case Op::Or:
    case Op::BitOr: return logical ? "Or" : "BitwiseOr";
    case Op::BitXor: return logical ? "Xor" : "BitwiseXor";
    default: ensure(false, "every operation of a graph can be exported"); return nullptr;
  }
}

Field compare(const Fields& f, Op op, const Field& a, const Field& b) {
  if (op == Op::Eq) return f.test("Equal", {a, b});
  if (op == Op::Ne) return f.test("Not", {f.test("Equal", {a, b})});
  const auto key = [&](const Field& side) { return side.type == boolean ? f.convert(side, i32) : ordered(f, side); };
  return f.test(op == Op::Lt ? "Less" : "LessOrEqual", {key(a), key(b)});
}

/// Of an `f32`, as an `i64`. Where the logarithm rounds the exponent down, the fraction makes up for it.
Field bits_of(const Fields& f, const Field& x) {
  const auto number = [&](double value) { return f.real(value, f64); };
  const Field is_nan = f.test("IsNaN", {x});
  const Field size =
      f.apply("Min", {f.apply("Abs", {f.convert(f.select(is_nan, f.real(0, f32), x), f64)}), number(0x1p128)});
  const Field logarithm = f.apply("Mul", {f.apply("Log", {size}), number(std::numbers::log2e)});
  const Field exponent = f.apply("Max", {f.apply("Floor", {logarithm}), number(-126)});
  const Field fraction = f.apply("Div", {size, f.apply("Pow", {number(2), exponent})});
  const Field places = f.apply("Add", {f.apply("Add", {exponent, number(126)}), fraction});
  const Field magnitude = f.convert(f.apply("Mul", {places, number(0x1p23)}), i64);
  const Field bits = f.select(test_sign(f, x, true), f.apply("Add", {magnitude, f.integer(INT32_MIN)}), magnitude);
  return f.select(is_nan, f.integer(0x7fc00000), bits);
}

/// The `f16` with these bits, as the scales of quantised blocks are.
Field half_from_bits(const Fields& f, const Field& bits) {
  const auto number = [&](double value) { return f.real(value, f32); };
  const auto part = [&](int64_t mask) {
    return f.convert(f.apply("BitwiseAnd", {bits.as(i64), f.integer(mask)}), f32);
  };
  const Field exponent = f.apply("Div", {part(0x7c00), number(0x400)});
  const Field fraction = part(0x3ff);
  const Field digits =
      f.apply("Add", {fraction, f.apply("Mul", {f.apply("Min", {exponent, number(1)}), number(0x400)})});
  const Field unit = f.apply("Pow", {number(2), f.apply("Sub", {f.apply("Max", {exponent, number(1)}), number(25)})});
  const Field endless = f.select(f.test("Less", {fraction, number(1)}), number(INFINITY), number(NAN));
  const Field size = f.select(f.test("Less", {exponent, number(31)}), f.apply("Mul", {digits, unit}), endless);
  return f.apply("Mul", {size, f.apply("Sub", {number(1), f.apply("Div", {part(0x8000), number(0x4000)})})}).as(f16);
}

}  // namespace

Field narrowed(const Fields& fields, const Field& field) {
  const DType carrier = carrier_of(field.type);
  if (size_of(carrier) == size_of(field.type)) return field;
  return {fields.cast(fields.cast(field.name, carrier, field.type), field.type, carrier), field.type, field.layout};
}

Field ordered(const Fields& fields, const Field& field) {
  return field.type == u64 ? fields.apply("BitwiseXor", {fields.integer(INT64_MIN), field}) : field;
}

std::optional<SignTest> as_sign_test(Expr e) {
  if (!e.is(Op::Lt) && !e.is(Op::Le)) return std::nullopt;
  const bool is_set = e[0].is(Op::Bitcast);
  const Expr bits = e[is_set ? 0 : 1];
  if (!bits.is(Op::Bitcast) || !is_signed(bits.dtype()) || !is_float(bits[0].dtype())) return std::nullopt;
  if (ir::constant_value(e[is_set ? 1 : 0]) != (e.is(Op::Lt) == is_set ? 0 : -1)) return std::nullopt;
  return SignTest{bits[0], is_set};
}

Field test_sign(const Fields& f, const Field& x, bool is_set) {
  // The reciprocal tells the zeros apart.
  const Field negative = f.test("Or", {is_negative(f, x), is_negative(f, f.apply("Div", {f.real(1, x.type), x}))});
  return is_set ? negative : f.test("Not", {negative});
}

Field arithmetic(const Fields& f, Expr e, const std::vector<Field>& operands) {
  const Field& a = operands.front();
  const Field& b = operands.back();
  if (ir::is_comparison(e.op())) return compare(f, e.op(), a, b);
  if (e.is(Op::Cos) && a.type == f64) return cosine(f, a);
  switch (e.op()) {
    case Op::Cast: return cast(f, a, e.dtype());
    case Op::Bitcast:
      if (a.type == f32) return cast(f, bits_of(f, a), e.dtype());
      if (e.dtype() == f16 && is_integer(a.type)) return half_from_bits(f, a);
      if (is_float(a.type) || is_float(e.dtype())) fail("ONNX cannot take the bits of a float, other than an f32");
      return cast(f, a, e.dtype());
    case Op::Trunc: {
      const Field up = f.apply("Ceil", {a});
      const Field down = f.apply("Floor", {a});
      return f.select(is_negative(f, a), up, down);
    }
    case Op::Expm1: return narrowed(f, expm1(f, a));
    case Op::Log1p: return narrowed(f, log1p(f, a));
    case Op::Shl:
    case Op::Shr: return narrowed(f, shift(f, e.op(), a, b));
    case Op::Min:
    case Op::Max:
      // ONNX Runtime 1.24 takes the low half of an i64 as signed in Min and Max, but not in Less.
      if (carrier_of(a.type) != i64) return f.apply(direct_operator(e.op(), a.type), operands);
      return f.select(e.is(Op::Min) ? compare(f, Op::Lt, a, b) : compare(f, Op::Lt, b, a), a, b);
    case Op::Div:
    case Op::Mod:
      if (is_integer(a.type)) return divide_integers(f, e, a, b);
      if (e.is(Op::Mod)) return narrowed(f, float_remainder(f, a, b));
      [[fallthrough]];
    default: return narrowed(f, f.apply(direct_operator(e.op(), a.type), operands));
  }
}

}  // namespace tdsl::onnx_export
