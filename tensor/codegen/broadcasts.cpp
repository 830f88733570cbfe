#include "tensor/codegen/broadcasts.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Instructions.h>

namespace tdsl::codegen {

std::vector<llvm::LoadInst*> crowded_broadcasts(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                                                int most) {
  std::vector<llvm::LoadInst*> crowded;
  for (const llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!loop->isInnermost()) continue;
    llvm::SetVector<llvm::LoadInst*> loads;
    for (const llvm::BasicBlock* block : loop->blocks()) {
      for (const llvm::Instruction& instruction : *block) {
        auto* load = llvm::dyn_cast_or_null<llvm::LoadInst>(llvm::getSplatValue(&instruction));
        if (load != nullptr && load->isSimple() && loop->contains(load)) loads.insert(load);
      }
    }
    if (std::ssize(loads) <= most) continue;
    bool moved = false;
    loads.remove_if([&](llvm::LoadInst* load) { return !loop->makeLoopInvariant(load->getPointerOperand(), moved); });
    if (std::ssize(loads) > most) crowded.insert(crowded.end(), loads.begin(), loads.end());
  }
  return crowded;
}

}  // namespace tdsl::codegen
