// Arithmetic, with the meanings of arith/meaning.h. Nothing here can trap.
#include <bit>
#include <cmath>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/codegen/emit/emitter.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using ir::Op;
using llvm::Value;
using Builder = llvm::IRBuilder<>;
namespace id = llvm::Intrinsic;

Value* whole(const Value* like, int64_t value) { return llvm::ConstantInt::get(like->getType(), value, true); }
Value* real(const Value* like, double value) { return llvm::ConstantFP::get(like->getType(), value); }
unsigned bits_in(const Value* value) { return value->getType()->getScalarSizeInBits(); }

bool may_be_nan(Expr e) {
  if (e.is(Op::Broadcast)) return may_be_nan(e[0]);
  if (e.is(Op::Cast)) return is_float(e[0].dtype());
  // `x != x ? 0 : round(x)`, plus a finite number, is how quantising begins.
  if (e.is(Op::Add) && e[1].is(Op::Broadcast) && e[1][0].is(Op::Constant))
    return may_be_nan(e[0]) || !std::isfinite(e[1][0].float_value());
  if (e.is(Op::Select) && e[2].is(Op::Round) && e[0] == ne(e[2][0], e[2][0])) return may_be_nan(e[1]);
  return !e.is(Op::Constant) || std::isnan(e.float_value());
}

/// `b` if either is NaN, as x86's one instruction gives.
Value* pick_extreme(Builder& builder, Op op, Value* a, Value* b) {
  return builder.CreateSelect(op == Op::Min ? builder.CreateFCmpOLT(a, b) : builder.CreateFCmpOGT(a, b), a, b);
}

Value* float_extreme(Emitter& emitter, Expr e, Value* a, Value* b) {
  Builder& builder = emitter.builder;
  if (emitter.machine.family == Target::Family::AArch64) {
    return builder.CreateBinaryIntrinsic(e.is(Op::Min) ? id::minimum : id::maximum, a, b);
  }
  if (!may_be_nan(e[1])) return pick_extreme(builder, e.op(), b, a);
  Value* picked = pick_extreme(builder, e.op(), a, b);
  return may_be_nan(e[0]) ? builder.CreateSelect(builder.CreateFCmpORD(a, a), picked, a) : picked;
}

Value* float_to_integer(Emitter& emitter, Expr e, Value* x) {
  Builder& builder = emitter.builder;
  const ir::Type to = e.type();
  llvm::Type* type = emitter.type_of(to);
  const bool is_to_signed = is_signed(to.element);
  if (emitter.machine.family != Target::Family::X86 || to.lanes == 1) {
    return builder.CreateIntrinsic(is_to_signed ? id::fptosi_sat : id::fptoui_sat, {type, x->getType()}, {x});
  }
  // LLVM would saturate x86's vectors one lane at a time.
  const unsigned bits = type->getScalarSizeInBits();
  const double end = std::ldexp(1.0, static_cast<int>(bits - is_to_signed));
  Value* number =
      is_to_signed && may_be_nan(e[0]) ? builder.CreateSelect(builder.CreateFCmpORD(x, x), x, real(x, 0)) : x;
  Value* raised = pick_extreme(builder, Op::Max, number, real(x, is_to_signed ? -end : 0));
  if (bits < 32) {
    Value* clamped = pick_extreme(builder, Op::Min, raised, real(x, end - 1));
    // It loses nothing, so widening it again costs nothing either.
    return builder.CreateTrunc(builder.CreateFPToSI(clamped, emitter.type_of(to.with(i32))), type, "", !is_to_signed,
                               is_to_signed);
  }
  Value* converted = is_to_signed ? builder.CreateFPToSI(raised, type) : builder.CreateFPToUI(raised, type);
  const llvm::APInt most = is_to_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits);
  return builder.CreateSelect(builder.CreateFCmpOGE(x, real(x, end)), llvm::ConstantInt::get(type, most), converted);
}

Value* convert(Emitter& emitter, Expr e, Value* x) {
  Builder& builder = emitter.builder;
  const DType from = e[0].dtype();
  const DType to = e.dtype();
  llvm::Type* type = emitter.type_of(e.type());
  if (from == f16) {
    Value* wide = builder.CreateFPExt(builder.CreateBitCast(x, type->getWithNewType(builder.getHalfTy())), type);
    // LLVM would narrow what follows to half floats again, and then compare them one lane at a time.
    return emitter.machine.family == Target::Family::X86 ? builder.CreateArithmeticFence(wide, type) : wide;
  }
  if (to == f16)
    return builder.CreateBitCast(builder.CreateFPTrunc(x, type->getWithNewType(builder.getHalfTy())), type);
  if (to == boolean) return is_float(from) ? builder.CreateFCmpUNE(x, real(x, 0)) : builder.CreateIsNotNull(x);
  if (is_float(from)) return is_float(to) ? builder.CreateFPCast(x, type) : float_to_integer(emitter, e, x);
  if (auto* narrowed = llvm::dyn_cast<llvm::TruncInst>(x); narrowed && narrowed->getSrcTy() == type) {
    if (is_signed(from) ? narrowed->hasNoSignedWrap() : narrowed->hasNoUnsignedWrap()) return narrowed->getOperand(0);
  }
  if (!is_float(to)) return builder.CreateIntCast(x, type, is_signed(from));
  return is_signed(from) ? builder.CreateSIToFP(x, type) : builder.CreateUIToFP(x, type);
}

Value* float_operation(Emitter& emitter, Expr e, const Values& operands) {
  Builder& builder = emitter.builder;
  Value* a = operands.front();
  Value* b = operands.back();
  switch (e.op()) {
    case Op::Neg: return builder.CreateFNeg(a);
    case Op::Abs: return builder.CreateUnaryIntrinsic(id::fabs, a);
    case Op::Sqrt: return builder.CreateUnaryIntrinsic(id::sqrt, a);
    case Op::Floor: return builder.CreateUnaryIntrinsic(id::floor, a);
    case Op::Ceil: return builder.CreateUnaryIntrinsic(id::ceil, a);
    case Op::Round: return builder.CreateUnaryIntrinsic(id::roundeven, a);
    case Op::Trunc: return builder.CreateUnaryIntrinsic(id::trunc, a);
    case Op::Add: return builder.CreateFAdd(a, b);
    case Op::Sub: return builder.CreateFSub(a, b);
    case Op::Mul: return builder.CreateFMul(a, b);
    case Op::Div: return builder.CreateFDiv(a, b);
    case Op::Min:
    case Op::Max: return float_extreme(emitter, e, a, b);
    case Op::Eq: return builder.CreateFCmpOEQ(a, b);
    case Op::Ne: return builder.CreateFCmpUNE(a, b);
    case Op::Lt: return builder.CreateFCmpOLT(a, b);
    case Op::Le: return builder.CreateFCmpOLE(a, b);
    default:
      ensure(e.is(Op::Fma), "other operations on floats are expanded");
      return builder.CreateIntrinsic(id::fmuladd, {a->getType()}, operands);
  }
}

/// The quotient, rounded down, of a divisor that is positive.
Value* divide_by_positive(Builder& builder, Expr e, Value* a, Value* b) {
  const ir::Range dividends = ir::range_of(e[0]);
  if (!is_signed(e.dtype())) return builder.CreateUDiv(a, b);
  const auto quotient = [&](Value* dividend) {
    if (bits_in(a) < 64 || dividends.lo < INT32_MIN || dividends.hi > UINT32_MAX || ir::range_of(e[1]).hi > UINT32_MAX)
      return builder.CreateUDiv(dividend, b);
    llvm::Type* narrow = a->getType()->getWithNewBitWidth(32);
    Value* narrow_a = builder.CreateTrunc(dividend, narrow);
    return builder.CreateZExt(builder.CreateUDiv(narrow_a, builder.CreateTrunc(b, narrow)), a->getType());
  };
  if (dividends.lo >= 0) return quotient(a);
  // The complement of a negative number is not negative, and dividing commutes with taking it.
  Value* sign = builder.CreateAShr(a, bits_in(a) - 1);
  return builder.CreateXor(quotient(builder.CreateXor(a, sign)), sign);
}

/// The same for a divisor of either sign, but not 0.
Value* divide_signed(Builder& builder, Value* a, Value* b) {
  Value* negates = builder.CreateICmpEQ(b, whole(b, -1));
  Value* safe = builder.CreateSelect(negates, whole(b, 1), b);
  Value* quotient = builder.CreateSDiv(a, safe);
  Value* inexact = builder.CreateIsNotNull(builder.CreateSRem(a, safe));
  Value* rounded_up = builder.CreateAnd(inexact, builder.CreateIsNeg(builder.CreateXor(a, b)));
  Value* floored = builder.CreateSub(quotient, builder.CreateZExt(rounded_up, a->getType()));
  return builder.CreateSelect(negates, builder.CreateNeg(a), floored);
}

Value* divide(Builder& builder, Expr e, Value* a, Value* b) {
  const auto constant = ir::constant_value(e[1]);
  if (constant && *constant > 0 && std::has_single_bit(static_cast<uint64_t>(*constant))) {
    if (e.is(Op::Mod)) return builder.CreateAnd(a, whole(a, *constant - 1));
    const int count = std::countr_zero(static_cast<uint64_t>(*constant));
    return is_signed(e.dtype()) && ir::range_of(e[0]).lo < 0 ? builder.CreateAShr(a, count)
                                                             : builder.CreateLShr(a, count);
  }
  // Only a constant is trusted not to be zero: a lane that nobody reads may hold anything.
  Value* divisor = constant ? b : builder.CreateFreeze(b);
  Value* by_zero = builder.CreateIsNull(divisor);
  divisor = builder.CreateSelect(by_zero, whole(b, 1), divisor);
  Value* result = is_signed(e.dtype()) && ir::range_of(e[1]).lo < 0 ? divide_signed(builder, a, divisor)
                                                                    : divide_by_positive(builder, e, a, divisor);
  if (e.is(Op::Mod)) result = builder.CreateSub(a, builder.CreateMul(result, divisor));
  return builder.CreateSelect(by_zero, whole(a, 0), result);
}

Value* shift(Builder& builder, Expr e, Value* a, Value* count) {
  Value* most = whole(a, bits_in(a) - 1);
  if (e.is(Op::Shr) && is_signed(e.dtype())) {
    return builder.CreateAShr(a, builder.CreateBinaryIntrinsic(id::umin, count, most));
  }
  Value* shifted = e.is(Op::Shl) ? builder.CreateShl(a, count) : builder.CreateLShr(a, count);
  return builder.CreateSelect(builder.CreateICmpULE(count, most), shifted, whole(a, 0));
}

/// A `boolean` counts as an unsigned number.
Value* integer_operation(Builder& builder, Expr e, const Values& operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  const bool has_sign = is_signed(e[0].dtype());
  // A narrower type that may wrap still has an exact range: all of itself.
  const auto never_wraps = [&] {
    return e.dtype() == i64 ? ir::range_of(e).exact : e.dtype() == i32 && ir::range_of(e).lo > INT32_MIN;
  };
  switch (e.op()) {
    case Op::Neg: return builder.CreateNeg(a);
    case Op::Not: return builder.CreateNot(a);
    case Op::Abs: return has_sign ? builder.CreateBinaryIntrinsic(id::abs, a, builder.getFalse()) : a;
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return a;
    case Op::Add:
      return e.dtype() == boolean ? builder.CreateOr(a, b) : builder.CreateAdd(a, b, "", false, never_wraps());
    case Op::Sub: return builder.CreateSub(a, b, "", false, never_wraps());
    case Op::Mul: return builder.CreateMul(a, b, "", false, never_wraps());
    case Op::Fma: return builder.CreateAdd(builder.CreateMul(a, operands[1]), b);
    case Op::Div:
    case Op::Mod: return divide(builder, e, a, b);
    case Op::Min: return builder.CreateBinaryIntrinsic(has_sign ? id::smin : id::umin, a, b);
    case Op::Max: return builder.CreateBinaryIntrinsic(has_sign ? id::smax : id::umax, a, b);
    case Op::BitAnd: return builder.CreateAnd(a, b);
    case Op::BitOr: return builder.CreateOr(a, b);
    case Op::BitXor: return builder.CreateXor(a, b);
    case Op::And: return builder.CreateLogicalAnd(a, b);
    case Op::Or: return builder.CreateLogicalOr(a, b);
    case Op::Shl:
    case Op::Shr: return shift(builder, e, a, b);
    case Op::Eq: return builder.CreateICmpEQ(a, b);
    case Op::Ne: return builder.CreateICmpNE(a, b);
    case Op::Lt: return has_sign ? builder.CreateICmpSLT(a, b) : builder.CreateICmpULT(a, b);
    default:
      ensure(e.is(Op::Le), "other operations are not for integers");
      return has_sign ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
  }
}

}  // namespace

Value* emit_arithmetic(Emitter& emitter, Expr e, const Values& operands) {
  if (e.is(Op::Cast)) return convert(emitter, e, operands[0]);
  if (e.is(Op::Bitcast)) {
    if (e.dtype() == boolean || e[0].dtype() == boolean) return convert(emitter, e, operands[0]);
    return emitter.builder.CreateBitCast(operands[0], emitter.type_of(e.type()));
  }
  return is_float(e[0].dtype()) ? float_operation(emitter, e, operands)
                                : integer_operation(emitter.builder, e, operands);
}

}  // namespace tdsl::codegen
