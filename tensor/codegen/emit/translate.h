// A lowered program as an LLVM module.
#pragma once

#include "tdsl/lower.h"
#include "tensor/codegen/machine.h"
#include "tensor/codegen/weights.h"

namespace llvm {
class Module;
}

namespace tdsl::codegen {

inline constexpr const char* kWeightsSymbol = "weights";

/// Fills an empty module with the lowered functions, then the interface, then the description. The runtime is only
/// declared, and so is `kWeightsSymbol`, which stands for the store unless that is a file.
void translate(const Lowered& lowered, const Machine& machine, const Weights& weights, llvm::Module& module);

}  // namespace tdsl::codegen
