// A module for several CPUs as one part for each, so that threads can compile them.
#pragma once

#include <string>
#include <vector>

#include "tensor/codegen/machine.h"

namespace llvm {
class Module;
}

namespace tdsl::codegen {

/// The bitcode of each of the machine's variants, and last of all the rest. What one part needs of another becomes a
/// hidden symbol that starts with `stem`.
std::vector<std::string> split_by_variant(llvm::Module& whole, const Machine& machine, const std::string& stem);

}  // namespace tdsl::codegen
