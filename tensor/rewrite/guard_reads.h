// Run-time checks for the reads that are not proved to be in bounds.
#pragma once

#include <string>

#include "tensor/arith/facts.h"
#include "tensor/ir/graph.h"

namespace tdsl::rewrite {

/// `e` with each read that `facts` and the conditions around it do not prove safe checked first:
///
///   table[ids[i]]   becomes   require(0 <= ids[i] && ids[i] < V) ? table[ids[i]] : 0
///
/// It runs before anything is inlined, so each index is held to the extent of the tensor that the program named.
/// Every message, of checks already in `e` too, comes to quote `line`.
ir::Expr guard_reads(ir::Expr e, const ir::Facts& facts, int line);

/// A condition that `indices` are within `tensor`, which fails the call if they are not.
ir::Expr checked_bounds(ir::Tensor tensor, const ir::Exprs& indices, const ir::Facts& facts, int line);

/// "line 12: message", or `message` if the line is 0.
std::string at_line(int line, std::string_view message);

/// Each stage checks the reads in an extent for its own line. Without the checks, equal extents are one node again.
ir::Expr without_checks(ir::Expr e);

}  // namespace tdsl::rewrite
