// What code generation does for microcontrollers alone.
#pragma once

#include "tdsl/function_ref.h"
#include "tensor/codegen/machine.h"

namespace llvm {
class Module;
}

namespace tdsl::codegen {

/// It has no operating system.
bool is_bare(const Machine& machine);

/// Makes the machine a small one, if it is bare and has 32 bits. `has` tells its features.
void describe_microcontroller(Machine& machine, FunctionRef<bool(std::string_view)> has);

/// Gives each pointer parameter the alignment that it has in all calls, as loads of whole words and of pairs need.
void infer_alignments(llvm::Module& module, const ir::Module& lowered);

/// Runs `emit`, which makes the module's machine code, and gives the bytes of stack that its deepest call takes.
int64_t measure_stack(llvm::Module& module, FunctionRef<void()> emit);

}  // namespace tdsl::codegen
