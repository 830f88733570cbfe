// The conditions on loop variables that slow a loop's body down: guards of tails, padding, clamped indices.
#pragma once

#include <vector>

#include "tensor/ir/stmt.h"

namespace tdsl::lowering {

/// A comparison, a minimum or a maximum of indices, and what it comes to on either side of its boundary.
struct Condition {
  ir::Expr node;
  /// `node` is `if_true` where this is not negative, and else `if_false`.
  ir::Expr slack;
  ir::Expr if_true;
  ir::Expr if_false;
};

/// Those in the statement's own expressions, which read no memory.
void add_conditions(ir::Stmt s, std::vector<Condition>& conditions);

/// Whether it is a branch that data decides. What is inside seldom runs, and is not worth copies of the loops around.
bool is_gated(ir::Stmt s);

/// About how many instructions the statements come to.
int64_t code_size(ir::Stmt root);

/// Whether it allocates workspace or starts threads, which copies of it would do too.
bool is_heavy(ir::Stmt root);

}  // namespace tdsl::lowering
