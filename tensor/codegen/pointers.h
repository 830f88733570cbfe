// Addresses in a microcontroller's innermost loops, where every register counts.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PassManager.h>

namespace tdsl::codegen {

/// The same value in the same register, which LLVM can neither see through nor move.
llvm::Value* opaque(llvm::IRBuilder<>& builder, llvm::Value* value);

/// Gives a loop that walks a few buffers one pointer into each, with constant offsets from it. LLVM's own choice takes
/// several registers more.
void walk_with_pointers(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

}  // namespace tdsl::codegen
