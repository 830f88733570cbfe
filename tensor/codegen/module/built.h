// What the command needs of modules, beyond their public interface.
#pragma once

#include <string>
#include <vector>

#include "tdsl/module.h"

namespace tdsl::codegen {

/// The paths that `write_library` will give, for a module that is built with these options.
std::vector<std::string> library_paths(const Options& options, const std::string& folder);

/// Writes the code that an LLVM module's `function` loads. Only this build of tdsl, on such a CPU, can use the file.
void save_loadable(const Module& module, const std::string& path);
/// Opens such a file. It needs no linker.
Module open_loadable(const std::string& path);

}  // namespace tdsl::codegen
