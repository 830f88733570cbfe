// A lowered program: what lowering hands to code generation.
#pragma once

#include <string>
#include <vector>

#include "tdsl/array.h"
#include "tensor/ir/stmt.h"

namespace tdsl::ir {

/// Returns an `i32`: 0, or the code of a failure. No buffer that it writes overlaps another of its parameters, unless
/// both are among `overlapping`.
struct Function {
  /// Made by the compiler, never from a user's text, and unique in the module.
  std::string name;
  Exprs parameters;
  Stmt body;
  /// In a module for several CPUs, the position of the one that it is for. With -1 it runs wherever the module does.
  int variant = -1;
  Exprs overlapping = {};
};

/// Read-only data, aligned to 64 bytes. Any function may use `buffer` without taking it as a parameter.
struct Data {
  Expr buffer;
  /// A constant, row-major. Only code generation evaluates it.
  Tensor contents;

  int64_t bytes() const;
};

/// Code reaches the data in its library by signed 32-bit offsets, and needs some of that reach for itself.
inline constexpr int64_t kMaxEmbeddedBytes = int64_t{1984} << 20;

/// An input or output of a def.
struct Port {
  std::string name;
  DType dtype;
  /// In terms of the entry's dimensions. An extent that data decides is null.
  Exprs shape;
  Expr buffer;
  /// Only for an output that data sizes: a handle to 1 + rank `i64`s. The caller puts the buffer's capacity, in
  /// elements, in the first. The call writes the shape after it, and fails with `kOutputTooSmall` if it is larger.
  Expr extents = {};
  /// An input that the call updates.
  bool is_state = false;
  /// Where in the workspace the caller may put an input, in bytes.
  std::optional<int64_t> place = {};
};

/// Failures that any module may give. Codes from `kFirstMessage` on index `Module::messages`.
enum Status : int32_t { kOk = 0, kWorkspaceTooSmall = 1, kOutputTooSmall = 2, kFirstMessage = 64 };

/// What one kernel call does, for a profile.
struct KernelNote {
  std::string name;
  /// Of the dimensions.
  Expr operations;
  Expr bytes;
};

/// One def. The parameters of `function` are the variables named here, in any order.
struct Entry {
  std::string name;
  std::string function;
  /// If not empty, a function with the same parameters that must run after that one fails, to restore the states.
  std::string undo;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Every open dimension, in order of first mention. The caller has checked that each is in 0..kMaxExtent.
  Exprs dimensions;
  /// The def's parameters in order: the buffer of an input, or a caller-given dimension.
  Exprs parameters;

  /// A handle to bytes, aligned to 64.
  Expr workspace;
  /// Of the dimensions. It is exact unless `workspace_room` is set.
  Expr workspace_bytes;
  /// Only where data sizes an intermediate: a handle to one `i64`, the size of the workspace given. If that is too
  /// small, the call writes there how much it needed so far, and fails with `kWorkspaceTooSmall`.
  Expr workspace_room = {};
  /// The name of the largest buffer in it at the time when it is fullest.
  std::string largest_at_peak = {};
  /// See `For::pool`.
  Expr pool;
  /// Only in a module for several CPUs: the `i32` position of the one whose code is to run.
  Expr variant = {};

  /// Only with `Options::profile`: a handle to one `i64` for each note, to which the call adds nanoseconds.
  Expr timings = {};
  std::vector<KernelNote> notes;
};

/// The names that an output's indices stand for, and the def that gives them.
struct Labels {
  std::string def;
  std::vector<std::string> names;
};

struct Module {
  /// Each after those that it calls.
  std::vector<Function> functions;
  std::vector<Data> data;
  std::vector<Entry> entries;
  std::vector<std::string> messages;
  std::vector<Labels> labels;
};

/// Of all its data, with the gaps that align them.
int64_t constant_bytes(const Module& module);

}  // namespace tdsl::ir
