// The automatic scheduler.
#pragma once

#include "tdsl/lower.h"
#include "tensor/schedule/auto/choices.h"
#include "tensor/schedule/schedule.h"
#include "tensor/target/target.h"

namespace tdsl::schedule {

/// Directs the stages that nothing has, through `Schedule::apply` alone. It knows index expressions, not operators.
/// With a `leader`, whose algorithms the schedule has already, it chooses loops that suit that one's packed constants.
void schedule_automatically(Schedule& schedule, const Target& target, const Options& options, Choices& choices,
                            const Schedule* leader = nullptr);

}  // namespace tdsl::schedule
