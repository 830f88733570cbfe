// An object as a static or a shared library.
#pragma once

#include <string>

#include "tensor/array/file.h"
#include "tensor/codegen/compilation.h"

namespace tdsl::codegen {

/// What goes before the object's bytes to make an archive of it, with an index. It holds no time or owner.
/// LLVM's writer would need the weights joined in memory: see "Plumbing" in docs/architecture.md.
std::string archive_prefix(const ObjectFile& object);
/// The archive's bytes, given that prefix.
std::vector<std::string_view> archive_pieces(std::string_view prefix, const ObjectFile& object);

/// Its bytes are these three, end to end.
struct SharedLibrary {
  std::string head;
  std::string_view weights = {};
  std::string tail = {};

  std::vector<std::string_view> pieces() const { return {head, weights, tail}; }
};

/// Runs a linker: LLD, or else this machine's own. Throws `Error` if there is none, or if it fails.
SharedLibrary link_shared(const ObjectFile& object, const Machine& machine, const std::string& soname);

}  // namespace tdsl::codegen
