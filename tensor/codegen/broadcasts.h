// A tile whose sum is unrolled whole may broadcast dozens of elements that the loop around it does not change. Hoisted,
// they would be spilled as whole vectors, which are slower to load than the elements are.
#pragma once

#include <llvm/IR/PassManager.h>

#include <vector>

namespace llvm {
class LoadInst;
}

namespace tdsl::codegen {

/// The loads of such elements, in each innermost loop that has more than `most`.
std::vector<llvm::LoadInst*> crowded_broadcasts(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                                                int most);

}  // namespace tdsl::codegen
