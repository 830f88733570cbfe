// The passes that a kernel's loops go through. `run_passes` lists them in order.
#pragma once

#include <vector>

#include "tensor/ir/module.h"
#include "tensor/ir/visit.h"
#include "tensor/target/target.h"

namespace tdsl::lowering {

/// With `verify`, checks the IR after each.
ir::Stmt run_passes(ir::Stmt nest, const Target& target, bool verify);

/// Makes serial each parallel loop that is inside another, unless it is its whole body; and all if there is one thread.
ir::Stmt limit_parallelism(ir::Stmt root, const Target& target);
ir::Stmt unroll_loops(ir::Stmt root, const Target& target);
ir::Stmt partition_loops(ir::Stmt root, const Target& target);
ir::Stmt version_loops(ir::Stmt root, const Target& target);
ir::Stmt vectorize_loops(ir::Stmt root, const Target& target);
ir::Stmt transpose_loads(ir::Stmt root, const Target& target);
ir::Stmt share_out_loops(ir::Stmt root, const Target& target);
ir::Stmt use_matrix_unit(ir::Stmt root, const Target& target);
/// Whether it holds a tile of products that the matrix unit may take.
bool has_matrix_tile(ir::Stmt root, const Target& target);

/// Takes out each workspace allocation, for the caller to make. One inside a parallel loop becomes a slice, for each
/// task, of a larger one.
ir::Stmt extract_scratch(ir::Stmt root, std::vector<ir::Allocate>& scratch);

/// Simplifies every expression, and drops the branches, loops and stores that do nothing.
ir::Stmt simplify_statements(ir::Stmt root);
/// The same, after replacing nodes.
ir::Stmt substitute(ir::Stmt root, ir::ExprMap replacements);

/// Throws `std::logic_error` unless types agree, each variable is bound or among `parameters`, and nothing of the
/// graph is left.
void verify(ir::Stmt root, const ir::Exprs& parameters, std::string_view after);

}  // namespace tdsl::lowering
