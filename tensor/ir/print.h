// IR as text. Variables that share a label are told apart by a suffix.
#pragma once

#include <string>

#include "tensor/ir/module.h"

namespace tdsl::ir {

std::string to_string(Type type);
std::string to_string(Expr e);
/// "[M, 3]"
std::string to_string(const Exprs& list);
std::string to_string(Stmt s);
std::string to_string(const Module& module);
/// "f32[M, 3]"
std::string type_string(Tensor tensor);
std::string_view name_of(Op op);
std::string_view name_of(Reducer reducer);

/// The function with its variables numbered and its name left out: equal for functions that do the same.
std::string canonical_text(const Function& function);

}  // namespace tdsl::ir
