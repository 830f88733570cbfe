// The automatic scheduler.
#pragma once

#include "tensor/schedule/schedule.h"
#include "tensor/target/target.h"

namespace tdsl::schedule {

/// Directs each live stage that no directive has. It looks at index expressions and sizes, never at names.
void schedule_automatically(Schedule& schedule, const Target& target, bool strict);

}  // namespace tdsl::schedule
