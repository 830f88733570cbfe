// Dot products that the target has an instruction for. math/dots.cpp expands the others.
#include "tensor/codegen/math/dots.h"
#include "tensor/codegen/emit/emitter.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using ir::Op;
using llvm::Value;

/// Words of `depth` elements of type `given`, as a vector of `wanted` elements that has 32 bits for each word.
Value* operand(Emitter& emitter, Expr words, DType given, int depth, DType wanted) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const int lanes = words.lanes();
  const auto vector = [&](int bytes, int count) {
    return llvm::FixedVectorType::get(builder.getIntNTy(8 * bytes), count);
  };
  Value* value = builder.CreateBitCast(emitter.value(words), vector(size_of(given), lanes * depth));
  value = builder.CreateIntCast(value, vector(size_of(wanted), lanes * depth), is_signed(given));
  value = builder.CreateZExt(builder.CreateBitCast(value, vector(size_of(wanted) * depth, lanes)), vector(4, lanes));
  llvm::Type* elements = vector(size_of(wanted), lanes * 4 / size_of(wanted));
  return builder.CreateBitCast(value, wanted == bf16 ? elements->getWithNewType(builder.getBFloatTy()) : elements);
}

/// The bytes in the even or in the odd places of each word, as two 16-bit numbers.
Value* pairs_of(Emitter& emitter, Expr words, DType given, bool is_odd) {
  llvm::IRBuilder<>& builder = emitter.builder;
  Value* value =
      builder.CreateBitCast(emitter.value(words), llvm::FixedVectorType::get(builder.getInt16Ty(), 2 * words.lanes()));
  if (!is_odd) value = builder.CreateShl(value, 8);
  return is_signed(given) ? builder.CreateAShr(value, 8) : builder.CreateLShr(value, 8);
}

/// See `widens_words`.
Value* emit_widened(Emitter& emitter, Expr dot) {
  llvm::IRBuilder<>& builder = emitter.builder;
  llvm::Type* type = emitter.type_of(dot.type());
  const Target::Dot* chosen = emitter.machine.find_dot({i16, i16, 2}, dot.lanes());
  Value* sum = nullptr;
  for (const bool is_odd : {false, true}) {
    Value* left = pairs_of(emitter, dot[0], dot.dot_form().left, is_odd);
    Value* right = pairs_of(emitter, dot[1], dot.dot_form().right, is_odd);
    Value* half =
        chosen ? call_llvm(emitter, chosen->encoding.intrinsic, type, {left, right})
               : call_llvm(emitter, "llvm.aarch64.neon.saddlp.v4i32.v8i16", type, {builder.CreateMul(left, right)});
    sum = sum ? builder.CreateAdd(sum, half) : half;
  }
  return sum;
}

/// Sorts what a sum adds into scalar dot products, and the rest.
void split_sum(Expr e, int depth, ir::Exprs& dots, ir::Exprs& others) {
  if (!e.is(Op::Add) || depth == 0) return (is_pair_of_halves(e) ? dots : others).push_back(e);
  for (const Expr operand : e.operands()) split_sum(operand, depth - 1, dots, others);
}

/// Each instruction takes the sum so far as its last operand.
Value* emit_scalar_dots(Emitter& emitter, Expr e) {
  ir::Exprs dots;
  ir::Exprs others;
  split_sum(e, 2, dots, others);
  const Target::Dot* chosen = dots.empty() ? nullptr : emitter.machine.find_dot(dots[0].dot_form(), e.lanes());
  if (chosen == nullptr) return nullptr;
  Value* sum = emitter.builder.getInt32(0);
  for (const Expr other : others) sum = emitter.builder.CreateAdd(emitter.value(other), sum);
  for (const Expr dot : dots) {
    Value* left = emitter.value(dot[0]);
    sum = call_llvm(emitter, chosen->encoding.intrinsic, sum->getType(), {left, emitter.value(dot[1]), sum});
  }
  return sum;
}

}  // namespace

Value* emit_dot(Emitter& emitter, Expr e) {
  if (emitter.machine.is_small()) return emit_scalar_dots(emitter, e);
  const bool adds = e.is(Op::Add);
  const Expr dot = adds ? e[1] : e;
  if (!dot.is(Op::WordDot)) return nullptr;
  const ir::DotForm form = dot.dot_form();
  const Target::Dot* chosen = emitter.machine.find_dot(form, dot.lanes());
  if (chosen == nullptr && !adds && widens_words(form, dot.lanes(), emitter.machine)) return emit_widened(emitter, dot);
  if (chosen == nullptr || (adds && !chosen->instruction->accumulates)) return nullptr;

  Values arguments;
  if (chosen->instruction->accumulates) arguments.push_back(emitter.value(adds ? e[0] : ir::integer(e.type(), 0)));
  arguments.push_back(operand(emitter, dot[0], form.left, form.depth, chosen->instruction->form.left));
  arguments.push_back(operand(emitter, dot[1], form.right, form.depth, chosen->instruction->form.right));
  return call_llvm(emitter, chosen->encoding.intrinsic, emitter.type_of(e.type()), std::move(arguments));
}

}  // namespace tdsl::codegen
