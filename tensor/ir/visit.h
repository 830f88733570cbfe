// Walking and rewriting expressions. Each visits a shared node once, and none descends into a variable's range
// unless it says so.
#pragma once

#include <unordered_map>

#include "tdsl/function_ref.h"
#include "tensor/ir/expr.h"

namespace tdsl::ir {

using ExprMap = std::unordered_map<Expr, Expr>;

/// Calls `enter` on each node, parents first, and goes on to its operands if that returns true. The ranges of the
/// variables that a `Reduce` or `Fold` binds count as its operands.
void visit(Expr root, FunctionRef<bool(Expr)> enter);

/// The distinct nodes of one kind, in the order that `visit` meets them.
Exprs collect(Expr root, Op op);

/// Whether operand `position` of `e` is a variable that `e` binds.
bool binds(Expr e, size_t position);

/// `e` with each operand mapped. Of a variable that it binds, only the range is.
Expr map_operands(Expr e, FunctionRef<Expr(Expr)> map);

/// Rewrites from the leaves up, ranges included: `rule` sees each node with its operands already rewritten.
Expr transform(Expr root, FunctionRef<Expr(Expr)> rule);
Expr transform(Expr root, FunctionRef<Expr(Expr)> rule, ExprMap& memo);

/// Replaces the keys of `replacements`, which may be any nodes, everywhere: in ranges too.
Expr substitute(Expr root, ExprMap replacements);
Expr substitute(Expr root, const Exprs& from, const Exprs& to);

/// Replaces nodes that are not variables, but neither in ranges nor in `Extent` nodes: a shape stays as it is.
Expr replace_values(Expr root, ExprMap replacements);

/// The variables that `e` needs from outside, dimensions aside: its own, those of their ranges, and those of the
/// tensors that it reads. Each comes after those that its range uses.
std::span<const Expr> free_variables(Expr e);
bool depends_on(Expr e, Expr variable);

}  // namespace tdsl::ir
