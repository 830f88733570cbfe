// AVX-512's `kmovb` clears the upper half of a mask of 16 lanes, and LLVM 19 selects it for that. But its register
// allocator takes it for a plain copy, and where a mask is spilled puts a `kmovw` in its place, which clears nothing.
// A store then writes lanes that are not its own. Wider masks have the same fault.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace tdsl::codegen {

/// A back end's passes, and before the allocation of registers one that turns each such `kmov` into a `kand`.
class BackEndPasses : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override;
};

}  // namespace tdsl::codegen
