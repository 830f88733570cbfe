// A def's own function: it checks requirements, runs control flow, and calls a kernel for each root stage.
#pragma once

#include "tensor/lower/module_builder.h"
#include "tensor/schedule/versions.h"

namespace tdsl::lowering {

/// Adds the def's kernels, its function and its entry to the module.
void add_entry(ModuleBuilder& module, const schedule::Versions& versions);

}  // namespace tdsl::lowering
