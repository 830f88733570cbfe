// What JavaScript needs beside a .wasm.
#pragma once

#include <string>

#include "tdsl/lower.h"
#include "tensor/codegen/machine.h"

namespace tdsl::codegen {

/// An ES module that loads `wasm`, which is the linked code, and calls its defs.
std::string javascript_text(const Options& options, const Machine& machine, std::string_view wasm);
/// Its types, for TypeScript.
std::string typescript_text(const ir::Module& module);

}  // namespace tdsl::codegen
