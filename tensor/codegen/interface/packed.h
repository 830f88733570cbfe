// The packed convention of <tdsl/runtime.h>, from both sides.
#pragma once

#include <string>
#include <vector>

#include "tensor/codegen/interface/runner.h"

namespace tdsl::codegen {

/// Adds the function that checks any one tensor, and returns its name.
std::string add_tensor_check(Interface& interface, const Machine& machine);

/// Adds the packed functions of one def.
PackedEntry add_packed_entry(const Runner& runner, const std::string& tensor_check);

/// An argument for `call_packed`: a handle and the shape of the tensor there, or else an `i64` or an `f64`.
struct PackedValue {
  ir::Expr value;
  ir::Exprs shape;
};

/// Calls a packed function by its symbol, which may be another module's. If that fails, so does the caller.
ir::Stmt call_packed(const std::string& symbol, const std::vector<PackedValue>& arguments);

}  // namespace tdsl::codegen
