// Compiled code: building it, reading it, saving it, loading it and calling it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/lower.h"

namespace tdsl {

/// A parameter or an output of a compiled def.
struct Argument {
  std::string name;
  DType dtype;
  /// An extent that is not fixed is -1.
  std::vector<int64_t> shape;
  /// "f32[M, 3]", or "dim".
  std::string type;
  /// A caller-given dimension, which is passed as an `i64` scalar.
  bool is_dimension = false;
  /// An `inout` parameter, whose array a call overwrites unless it fails.
  bool is_state = false;
};

/// One kernel of a module that was lowered with `Options::profile`. The figures are for one call, and the counts are 0
/// where data decides them.
struct KernelProfile {
  std::string name;
  double seconds;
  int64_t operations;
  int64_t bytes;
  /// Most of its operations are on integers.
  bool is_integer = false;
};

/// A function with its arguments checked and its outputs allocated, to be run many times from one thread.
class Call {
 public:
  struct State;
  explicit Call(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Throws `Error` with the module's message if the call fails.
  void run() const;
  /// What the last run gave. The next run overwrites it.
  std::vector<Array> outputs() const;
  /// Where data sizes an intermediate, this is only what a call starts with.
  int64_t workspace_bytes() const;
  /// Each kernel's least time over the runs so far; empty without `Options::profile`.
  std::vector<KernelProfile> profile() const;

 private:
  std::shared_ptr<State> state_;
};

/// A compiled def. It keeps its code loaded, and may be called from several threads at once.
class Function {
 public:
  struct State;
  explicit Function(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  const std::string& name() const;
  const std::vector<Argument>& parameters() const;
  const std::vector<Argument>& outputs() const;

  /// Takes one array for each parameter, without copying. Throws `Error` naming an argument that does not fit.
  /// The outputs, and a vector of `u8` to be the workspace, are allocated unless they are given.
  Call prepare(const std::vector<Array>& arguments, const std::vector<Array>& outputs = {},
               const Array& workspace = {}) const;
  std::vector<Array> operator()(const std::vector<Array>& arguments) const;

 private:
  std::shared_ptr<const State> state_;
};

/// What a kind of module implements; `Module` documents it. What a kind cannot do throws an `Error` that says why.
class ModuleKind {
 public:
  virtual ~ModuleKind() = default;
  virtual std::string kind() const = 0;
  virtual std::string name() const = 0;
  virtual std::vector<std::string> function_names() const = 0;
  virtual std::string source(std::string_view format) const = 0;
  virtual Function function(std::string_view name) const = 0;
  virtual void save(const std::string& path) const = 0;
};

/// Copies share one module. It does not depend on the defs that it was built from.
class Module {
 public:
  explicit Module(std::shared_ptr<const ModuleKind> kind) : kind_(std::move(kind)) {}

  /// "llvm", "c-header", "library" or "onnx".
  std::string kind() const { return kind_->kind(); }
  std::string name() const { return kind_->name(); }
  std::vector<std::string> function_names() const { return kind_->function_names(); }
  /// With no format, the kind's own. An LLVM module has "asm" (its own), "llvm", "header" and "sizes".
  std::string source(std::string_view format = "") const { return kind_->source(format); }
  /// The def of that name. An LLVM module is loaded into this process, and needs no compiler or linker for it.
  Function function(std::string_view name) const { return kind_->function(name); }
  /// Writes the file whole or not at all, in the format that its extension names. An LLVM module has .h, .s, .ll, .o,
  /// .a or .lib; its system's .so, .dll, .dylib or .wasm, which needs a linker; and with a weights file, .weights.
  void save(const std::string& path) const { kind_->save(path); }

  /// The module as one kind, or null if it is another.
  template <class Kind>
  const Kind* as() const {
    return dynamic_cast<const Kind*>(kind_.get());
  }

 private:
  std::shared_ptr<const ModuleKind> kind_;
};

/// An LLVM module. Machine code is made when it is first needed, and C names that collide are refused only when the
/// header is.
Module build(const Lowered& lowered);
/// Only the C header of what `build` would give.
Module c_header(const Lowered& lowered);
/// Opens a `lib<module>.so`.
Module load_library(const std::string& path);
/// The same for one that has a weights file, with `weights` in place of the file beside it.
Module load_library(const std::string& path, const std::string& weights);

/// Writes an LLVM module's `<module>.h`, the libraries that its system has, and any `<module>.weights` into
/// `folder`, which is created. None replaces an older file until all are complete, nor without `force` one that tdsl
/// did not write. Returns their paths.
std::vector<std::string> write_library(const Module& module, const std::string& folder, bool force = false);

/// A generator's command line, which returns its exit status. With no arguments it prints the assembly.
///
///   --as FORMAT   prints `source(FORMAT)`
///   --save PATH   calls `save`
///   --weights PATH  saves the weights file, if the module has one
///   -o FOLDER     calls `write_library`
///   --timings PATH  writes where the time has gone so far
///
/// Flags may be repeated, and act in order.
int generator_main(int argc, const char* const* argv, const Module& module);

}  // namespace tdsl
