// Laying every intermediate out in one workspace.
#pragma once

#include "tensor/arith/interval.h"
#include "tensor/lower/module_builder.h"

namespace tdsl::lowering {

/// Replaces each workspace allocation in a def's function with an address, reusing space between buffers that are
/// not live at once, and fills in the entry's workspace. Its first `reserved` bytes are left alone.
///
/// `run_time_sizes` bounds the variables that sizes may use besides the dimensions. A buffer that they leave
/// unbounded goes above all the others, at an offset found as the call runs.
ir::Stmt plan_workspace(ir::Stmt body, const ir::Intervals& run_time_sizes, ir::Expr reserved,
                        const ModuleBuilder& module, ir::Entry& entry);

}  // namespace tdsl::lowering
