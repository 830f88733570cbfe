// Objects as a static library, and as the kind of shared library that their system has.
#pragma once

#include <span>
#include <string>

#include "tensor/array/file.h"
#include "tensor/codegen/compilation.h"

namespace tdsl::codegen {

/// The bytes of a file are these three, end to end, so that large weights need no copy.
struct FileImage {
  std::string head;
  std::string_view weights = {};
  std::string tail = {};

  std::vector<std::string_view> pieces() const { return {head, weights, tail}; }
};

/// For a module whose files are named after `stem`.
std::string archive_name(const Machine& machine, const std::string& stem);
/// With an index, and with no time or owner.
FileImage archive_of(std::span<const ObjectFile> objects, const Machine& machine);

/// A .so, a .dylib or a .wasm; or a DLL and its import library; or none.
std::vector<std::string> shared_names(const Machine& machine, const std::string& stem);
/// Those files. Runs a linker: LLD, or else this machine's own. Throws `Error` if there is none, or if it fails.
std::vector<FileImage> link_shared(std::span<const ObjectFile> objects, const Machine& machine,
                                   const std::string& stem);

/// Of a .wasm: each thread's stack, and the most memory that threads may share.
inline constexpr int64_t kWasmStackBytes = 1 << 20;
inline constexpr int64_t kWasmMostBytes = int64_t{1} << 31;

}  // namespace tdsl::codegen
