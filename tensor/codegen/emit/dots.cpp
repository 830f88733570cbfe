// Dot products that the target has an instruction for. math/dots.cpp expands the others.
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

}  // namespace

Value* emit_dot(Emitter& emitter, Expr e) {
  const bool adds = e.is(Op::Add);
  const Expr dot = adds ? e[1] : e;
  if (!dot.is(Op::WordDot)) return nullptr;
  const ir::DotForm form = dot.dot_form();
  const Target::Dot* chosen = emitter.machine.find_dot(form, dot.lanes());
  if (chosen == nullptr || (adds && !chosen->instruction->accumulates)) return nullptr;

  Values arguments;
  if (chosen->instruction->accumulates) arguments.push_back(emitter.value(adds ? e[0] : ir::integer(e.type(), 0)));
  arguments.push_back(operand(emitter, dot[0], form.left, form.depth, chosen->instruction->form.left));
  arguments.push_back(operand(emitter, dot[1], form.right, form.depth, chosen->instruction->form.right));
  return call_llvm(emitter, chosen->encoding.intrinsic, emitter.type_of(e.type()), std::move(arguments));
}

}  // namespace tdsl::codegen
