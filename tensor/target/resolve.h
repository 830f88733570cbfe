// From the options to a machine.
#pragma once

#include "tdsl/lower.h"
#include "tensor/target/target.h"

namespace tdsl {

/// The machine that `options.target`, `options.cpu` and `options.threads` name; with no target and no CPU, this one.
/// Throws `Error` for a triple or CPU that is unknown or unsupported, and for threads that the target cannot have.
/// It needs LLVM's tables, so it is defined in codegen/.
Target resolve_target(const Options& options);
/// One for each CPU that the options name, the most capable first. That one is what `resolve_target` gives.
std::vector<Target> resolve_targets(const Options& options);

}  // namespace tdsl
