// From a lowered program to machine code.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tdsl/lower.h"
#include "tensor/codegen/machine.h"

namespace tdsl::codegen {

/// A relocatable object that holds the whole module, runtime included.
struct ObjectFile {
  /// Its bytes, end to end.
  std::vector<std::string_view> pieces;
  /// What it exports.
  std::vector<std::string> symbols;
};

/// One module on its way through LLVM. Each step is taken when first needed. Not safe from several threads.
class Compilation {
 public:
  /// Keeps nothing of `lowered` but its arrays.
  Compilation(const Lowered& lowered, const Machine& machine);
  ~Compilation();
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  std::string llvm_text();
  std::string assembly();
  /// It lives as long as this does.
  const ObjectFile& object();
  /// Quicker to make: it has only what its `tdsl_module_info` leads to, and leaves the thread pool to this process.
  const ObjectFile& object_for_this_process();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tdsl::codegen
