// Expressions, other than arithmetic, loads and intrinsics.
#include <llvm/Analysis/VectorUtils.h>

#include "tensor/codegen/emit/emitter.h"
#include "tensor/codegen/math/expand.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/half.h"

namespace tdsl::codegen {

using ir::Expr;
using ir::Op;
using llvm::Value;

llvm::Type* register_type(llvm::LLVMContext& context, ir::Type type) {
  if (type.handle) return llvm::PointerType::get(context, 0);
  llvm::Type* element = llvm::Type::getIntNTy(context, type.element == boolean ? 1 : 8 * size_of(type.element));
  if (type.element == f32) element = llvm::Type::getFloatTy(context);
  if (type.element == f64) element = llvm::Type::getDoubleTy(context);
  return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, type.lanes);
}

Value* emit_any(Emitter& emitter, Value* mask) {
  // Lanes past the end of a tile may never have been written, and a branch on them must still go one way.
  Value* settled = emitter.builder.CreateFreeze(mask);
  return mask->getType()->isVectorTy() ? emitter.builder.CreateOrReduce(settled) : settled;
}

Value* Emitter::value(Expr e) {
  if (e.is(Op::Constant)) return constant(e);
  if (Value* known = cache.find(e)) return known;
  if (e.is(Op::Variable)) {
    const auto global = unit.globals.find(e);
    ensure(global != unit.globals.end(), "every variable is bound before it is used");
    return global->second;
  }
  const Expr simpler = expand(e, machine);
  Value* result = simpler ? value(simpler) : compute(e);
  cache.remember(e, result);
  return result;
}

Values Emitter::values(std::span<const Expr> list) {
  Values results;
  results.reserve(list.size());
  for (const Expr e : list) results.push_back(value(e));
  return results;
}

Value* Emitter::compute(Expr e) {
  if (Value* dot = emit_dot(*this, e)) return dot;
  switch (e.op()) {
    case Op::Load: return emit_load(*this, e);
    case Op::Intrinsic: return emit_intrinsic(*this, e);
    case Op::Ramp: return ramp(e);
    case Op::Broadcast: return builder.CreateVectorSplat(e.lanes(), value(e[0]));
    case Op::Shuffle: return shuffle(e);
    case Op::Member: return member(e);
    case Op::Report: return report(e);
    case Op::Across:
      if (e.reducer() == ir::Reducer::Any) return emit_any(*this, value(e[0]));
      return builder.CreateNot(emit_any(*this, builder.CreateNot(value(e[0]))));
    case Op::Select: {
      const Values operands = values(e.operands());
      return builder.CreateSelect(operands[0], operands[1], operands[2]);
    }
    default:
      ensure(is_unary(e.op()) || is_binary(e.op()) || e.is(Op::Fma), "the graph's operations are lowered away");
      return emit_arithmetic(*this, e, values(e.operands()));
  }
}

Value* Emitter::constant(Expr e) {
  llvm::Type* type = type_of(e.type());
  if (is_half(e.dtype())) return builder.getInt16(ir::half_bits(e.dtype(), static_cast<float>(e.float_value())));
  if (is_float(e.dtype())) return llvm::ConstantFP::get(type, e.float_value());
  return llvm::ConstantInt::get(type, e.int_value(), is_signed(e.dtype()));
}

Value* Emitter::ramp(Expr e) {
  ensure(is_integer(e.dtype()), "a ramp is of integers");
  std::vector<llvm::Constant*> lanes(e.lanes());
  for (int lane = 0; lane < e.lanes(); ++lane) lanes[lane] = llvm::ConstantInt::get(type_of(e.dtype()), lane);
  Value* base = value(ir::broadcast(e[0], e.lanes()));
  Value* stride = value(ir::broadcast(e[1], e.lanes()));
  return builder.CreateAdd(base, builder.CreateMul(stride, llvm::ConstantVector::get(lanes)));
}

Value* Emitter::shuffle(Expr e) {
  const Values operands = values(e.operands());
  const llvm::ArrayRef<int> picks(e.picks().data(), e.picks().size());
  const int width = e[0].lanes();
  const auto lane = [&](int pick) {
    return width == 1 ? operands[pick] : builder.CreateExtractElement(operands[pick / width], pick % width);
  };
  if (picks.size() == 1) return lane(picks[0]);
  if (width == 1) {
    Value* vector = llvm::PoisonValue::get(type_of(e.type()));
    for (size_t i = 0; i < picks.size(); ++i) vector = builder.CreateInsertElement(vector, lane(picks[i]), i);
    return vector;
  }
  if (operands.size() == 2) return builder.CreateShuffleVector(operands[0], operands[1], picks);
  return builder.CreateShuffleVector(operands.size() == 1 ? operands[0] : llvm::concatenateVectors(builder, operands),
                                     picks);
}

Value* Emitter::member(Expr e) {
  const ir::FoldView fold(e[0]);
  const Values last = loop({fold.step, fold.step.first(), fold.step.extent(), fold.proceed, fold.states, fold.initial},
                           [&] { return values(fold.next); });
  for (size_t i = 0; i < last.size(); ++i) cache.remember(ir::member(e[0], static_cast<int>(i)), last[i]);
  return last[e.member()];
}

Value* Emitter::report(Expr e) {
  Value* ok = value(e[0]);
  const auto raise_status = [&]() -> Value* {
    Value* code = value(e[2]);
    Value* status = value(e[3]);
    if (machine.threads > 1) {
      builder.CreateAtomicRMW(llvm::AtomicRMWInst::Max, status, code, llvm::Align(4), llvm::AtomicOrdering::Monotonic);
    } else {
      Value* old = builder.CreateLoad(code->getType(), status);
      builder.CreateStore(builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, old, code), status);
    }
    return nullptr;
  };
  branch(emit_any(*this, value(e[1])), raise_status, nullptr, /*unlikely=*/true);
  cache.note_write(cache.buffers_of(e[3]));
  return ok;
}

}  // namespace tdsl::codegen
