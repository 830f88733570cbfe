// Statements: loops over flat buffers. A buffer is a variable whose type is a handle.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tdsl/function_ref.h"
#include "tensor/ir/arena.h"
#include "tensor/ir/expr.h"

namespace tdsl::ir {

struct StmtNode;
using Stmt = const StmtNode*;
using Stmts = std::vector<Stmt>;

/// `Let` and `Allocate` bind their variable for the rest of the block that they stand in.
struct Block {
  Stmts body;
};

struct Let {
  Expr variable;
  Expr value;
};

enum class Memory : uint8_t {
  Stack,      ///< Of constant size and aligned to 64 bytes. If every index is constant it stays in registers.
  Workspace,  ///< The planner turns it into a `Let` before code generation.
};

/// Uninitialised room for `count` elements.
struct Allocate {
  Expr buffer;
  Expr count;
  Memory memory;
};

/// Only serial and parallel loops reach code generation.
enum class LoopKind : uint8_t { Serial, Parallel, Unrolled, Vectorized };

/// `index` runs over 0..extent, or not at all if that is not positive. The variable's own range may be wider.
struct For {
  Expr index;
  Expr extent;
  LoopKind kind;
  Stmt body;
  /// Of a parallel loop: the handle to the caller's thread pool, null for the built-in one. Each iteration is one
  /// task, and none may return.
  Expr pool = {};
  /// Of a serial loop, optional: it ends when this is false before an iteration.
  Expr proceed = {};
};

struct If {
  Expr condition;
  Stmt if_true;
  /// May be null.
  Stmt if_false = nullptr;
};

/// Writes the lanes whose predicate, which may be a scalar, is true, in order. The value is evaluated in any case.
struct Store {
  Expr buffer;
  Expr index;
  Expr value;
  Expr predicate = truth(true);
};

/// Evaluates an expression for its effect.
struct Evaluate {
  Expr value;
};

/// Unless `condition` holds, the function returns the `i32` `code`.
struct Assert {
  Expr condition;
  Expr code;
};

/// Calls a function of the module by name. If that returns a failure, so does the caller.
struct Call {
  std::string callee;
  Exprs arguments;
};

struct StmtNode {
  std::variant<Block, Let, Allocate, For, If, Store, Evaluate, Assert, Call> kind;
};

template <class Kind>
Stmt stmt(Kind kind) {
  return Arena::current().make<StmtNode, Kind>(std::move(kind));
}
template <class Kind>
const Kind* as(Stmt s) {
  return std::get_if<Kind>(&s->kind);
}

/// Drops null and empty statements, and merges inner blocks that bind nothing.
Stmt block(const Stmts& body);
bool is_empty(Stmt s);

/// The expressions and the statements directly in `s`. Among them is the variable of a `Let` or `Allocate`.
Exprs expressions_of(Stmt s);
Stmts children_of(Stmt s);

/// Calls `enter` on each statement, parents first.
void visit(Stmt root, FunctionRef<void(Stmt)> enter);
/// `s` with its own expressions and its direct children mapped.
Stmt map_parts(Stmt s, FunctionRef<Expr(Expr)> map_expr, FunctionRef<Stmt(Stmt)> map_child);
/// Maps every expression at every depth.
Stmt map_expressions(Stmt root, FunctionRef<Expr(Expr)> map_expr);
/// Rewrites from the leaves up.
Stmt transform(Stmt root, FunctionRef<Stmt(Stmt)> rule);

/// Rewrites each statement of one kind from the leaves up; `rule` returns null to keep it.
template <class Kind, class Rule>
Stmt rewrite(Stmt root, const Rule& rule) {
  return transform(root, [&](Stmt s) -> Stmt {
    const Kind* match = as<Kind>(s);
    const Stmt replacement = match ? rule(*match) : nullptr;
    return replacement ? replacement : s;
  });
}

/// The variables that `root` uses and does not bind, dimensions included, in order of first use.
Exprs unbound_variables(Stmt root);

}  // namespace tdsl::ir
