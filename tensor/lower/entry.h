// A def's own function: it checks requirements, runs control flow, and calls a kernel for each root stage.
#pragma once

#include "tensor/lower/module_builder.h"
#include "tensor/schedule/versions.h"

namespace tdsl::lowering {

/// Those of an entry's function, in order.
ir::Exprs parameters_of(const ir::Entry& entry);

/// Adds the def's kernels, its function and its entry to the module, for the target in hand.
void add_entry(ModuleBuilder& module, const schedule::Versions& versions);

}  // namespace tdsl::lowering
