// What makes a schedule legal as a whole. Each function throws `Error` with the reason.
#pragma once

#include "tensor/schedule/schedule.h"

namespace tdsl::schedule {

/// Whether `stage` is computed inside `loop` of `host`, at any depth.
bool is_inside(const StageNode& stage, const StageNode& host, LoopId loop);

/// Whether an algorithm's fallback, a sparse tensor that no directive has placed, needs `stage` before `host`. A
/// schedule need not know of fallbacks, so such a stage is computed whole where it would else be attached.
bool feeds_fallback(const StageNode& stage, const StageNode& host);

/// Checks that everything that needs `stage` runs, or can be made to run, inside `loop` of `host`. Returns the
/// undecided stages in between, which have to be placed there too.
Stages check_attachment(const Schedule& schedule, const StageNode& stage, const StageNode& host, LoopId loop);

/// Checks a stage's loops, were they as in `nest`, against the order that its ranges and its updates need.
void check_nest(const StageNode& stage, const Nest& nest);

}  // namespace tdsl::schedule
