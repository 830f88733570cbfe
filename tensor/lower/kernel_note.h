// How much work a kernel does, for a profile.
#pragma once

#include "tensor/ir/module.h"
#include "tensor/schedule/schedule.h"

namespace tdsl::lowering {

/// Counts the arithmetic that a root stage and those attached to it are defined to do, a function such as `exp` as
/// one operation, and the bytes of the whole tensors that they read and write. What data sizes counts as nothing.
ir::KernelNote note_on(const schedule::Schedule& schedule, const schedule::StageNode& root);

}  // namespace tdsl::lowering
