// What stands between a caller and the lowered functions, as IR: the C entry points and the packed ones.
#pragma once

#include <string>
#include <vector>

#include "tdsl/lower.h"
#include "tensor/codegen/machine.h"
#include "tensor/ir/module.h"

namespace tdsl::codegen {

/// Writable memory of the module, which starts as zeros.
struct Storage {
  ir::Expr buffer;
  int64_t bytes;
};

struct Export {
  std::string function;
  std::string symbol;
};

/// The functions that `tdsl_function_info` lists.
struct PackedEntry {
  std::string call;
  std::string measure;
};

struct Interface {
  /// Each after those that it calls.
  std::vector<ir::Function> functions;
  std::vector<Export> exports;
  std::vector<ir::Data> data;
  std::vector<Storage> storage;
  /// The lowered module's, and then those about packed arguments.
  std::vector<std::string> messages;
  /// One for each of the lowered module's entries.
  std::vector<PackedEntry> packed;
  /// See `add_overlap_check`.
  std::string overlap_check;
  /// Some loop runs on the built-in pool.
  bool uses_pool = false;
  /// A handle to `variant_count` of `tdsl_cpu_variant`; null if the module has one CPU, which need not be checked.
  ir::Expr variants;
  int variant_count = 0;
  /// The status for a TDSL_VARIANT that names none of them.
  ir::Expr no_such_variant;
  /// See `tdsl_module_info::release`.
  std::string release;
  /// The module may hold threads or memory between calls, so `release` must run when it is unloaded.
  bool holds_resources = false;

  /// Adds a function, and returns its full name.
  std::string add(std::string_view name, ir::Exprs parameters, const ir::Stmts& body);
  /// Adds a message, and returns its status.
  ir::Expr status_for(std::string message);
};

Interface build_interface(const Lowered& lowered, const Machine& machine);

}  // namespace tdsl::codegen
