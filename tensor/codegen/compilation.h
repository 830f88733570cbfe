// From a lowered program to machine code.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tdsl/lower.h"
#include "tensor/codegen/machine.h"

namespace tdsl::codegen {

/// A relocatable object that holds the whole module, runtime included, or a part of it.
struct ObjectFile {
  /// Its bytes are these two, end to end.
  std::string code;
  std::string_view weights = {};
  /// What it exports.
  std::vector<std::string> symbols = {};
  /// Of its deepest call; only measured for a target with no operating system.
  int64_t stack_bytes = 0;

  std::vector<std::string_view> pieces() const { return {code, weights}; }
};

/// One module on its way through LLVM. Each step is taken when first needed. Not safe from several threads.
class Compilation {
 public:
  /// Evaluates the constants, and keeps nothing of `lowered`.
  Compilation(const Lowered& lowered, const Machine& machine);
  ~Compilation();
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  std::string llvm_text();
  std::string assembly();
  /// The whole module. It lives as long as this does.
  const ObjectFile& object();
  /// For a library: objects of kernels, made on as many threads, and last one for all the rest.
  std::span<const ObjectFile> objects();
  /// Quicker to make: it has only what its `tdsl_module_info` leads to, and leaves the thread pool and the store to
  /// this process.
  const ObjectFile& object_for_this_process();
  /// See `Weights::store`.
  const Array& store() const;
  /// Of the instructions and the small data in `objects`.
  int64_t code_bytes();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tdsl::codegen
