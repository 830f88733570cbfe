// The values behind a program's syntax, for tools that edit programs.
#pragma once

#include <unordered_map>
#include <vector>

#include "tdsl/program.h"

namespace tdsl {

/// It points into the program, and its values live in the current `Context`.
struct Trace {
  /// As `elaborate` gives them.
  std::vector<Def> defs;
  /// The tensors and tuples that each expression gave. One in a helper or a loop may have given several.
  std::unordered_map<const syntax::Expr*, std::vector<Value>> expressions;
  /// The last value of each name, by the place that binds it.
  std::unordered_map<const syntax::Name*, Value> names;
};

/// Elaborates the program, and notes what its parts stand for.
Trace trace(const Program& program);

}  // namespace tdsl
