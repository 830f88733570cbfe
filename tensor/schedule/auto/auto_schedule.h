// The automatic scheduler.
#pragma once

#include "tdsl/lower.h"
#include "tensor/schedule/auto/choices.h"
#include "tensor/schedule/schedule.h"
#include "tensor/target/target.h"

namespace tdsl::schedule {

/// Directs the stages that nothing has, through `Schedule::apply` alone. It knows index expressions, not operators.
void schedule_automatically(Schedule& schedule, const Target& target, const Options& options, Choices& choices);

}  // namespace tdsl::schedule
