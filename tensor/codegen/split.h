// A large module in parts, so that threads can compile them.
#pragma once

#include <string>
#include <vector>

namespace llvm {
class Module;
}

namespace tdsl::codegen {

/// The bitcode of each part of the kernels, and last of all the rest; nothing if the module is too small to gain. The
/// parts follow from the module alone. What one needs of another becomes a hidden symbol that starts with `stem`.
std::vector<std::string> split_kernels(llvm::Module& whole, const std::string& stem);

}  // namespace tdsl::codegen
