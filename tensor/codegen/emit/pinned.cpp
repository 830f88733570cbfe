#include "tensor/codegen/emit/pinned.h"

#include <llvm/Analysis/ValueTracking.h>

#include "tensor/codegen/pointers.h"

namespace tdsl::codegen {

llvm::Value* emit_pinned_step(Emitter& emitter, const ir::Store& store) {
  const ir::Expr sum = store.value;
  if (!emitter.machine.is_small() || !sum.is(ir::Op::Add) || sum.dtype() != i32 ||
      (sum.lanes() != 1 && sum.lanes() != emitter.machine.integer_lanes) ||
      !llvm::isa<llvm::AllocaInst>(emitter.value(store.buffer)))
    return nullptr;
  llvm::BasicBlock* block = emitter.builder.GetInsertBlock();
  const llvm::Instruction* before = block->empty() ? nullptr : &block->back();
  llvm::Value* value = emitter.value(sum);
  for (llvm::Instruction& instruction : llvm::reverse(*block)) {
    if (&instruction == before) break;
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load != nullptr && !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load->getPointerOperand())))
      load->setVolatile(true);
  }
  return opaque(emitter.builder, value);
}

}  // namespace tdsl::codegen
