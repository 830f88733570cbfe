// What the command needs of modules, beyond their public interface.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tdsl/module.h"

namespace tdsl::codegen {

/// The paths that `write_library` will give, for a module that is lowered with these options.
std::vector<std::string> library_paths(const Options& options, const std::string& folder);
/// Whether an LLVM module has one, which it may without having been asked to.
bool has_weights_file(const Module& module);

/// Writes what an LLVM module's `function` loads, as two files. Only this build of tdsl, on such a CPU, can use them.
void save_loadable(const Module& module, const std::filesystem::path& folder);
/// Opens them. It needs no linker.
Module open_loadable(const std::filesystem::path& folder);
inline constexpr const char* kLoadableCode = "code";
inline constexpr const char* kLoadableStore = "store";

}  // namespace tdsl::codegen
