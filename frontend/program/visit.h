// Walks over syntax.
#pragma once

#include "tdsl/function_ref.h"
#include "tdsl/syntax.h"

namespace tdsl::syntax {

/// The expressions directly inside, those of binders, types and statements included.
void for_each_part(const Expr& expr, FunctionRef<void(const Expr&)> visit);

/// Each name, at any depth, that may refer to a value.
void for_each_use(const Expr& expr, FunctionRef<void(const Name&)> visit);
void for_each_use(const Statement& statement, FunctionRef<void(const Name&)> visit);

}  // namespace tdsl::syntax
