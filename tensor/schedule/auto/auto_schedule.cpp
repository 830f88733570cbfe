#include "tensor/schedule/auto/auto_schedule.h"

namespace tdsl::schedule {

void schedule_automatically(Schedule&, const Target&, bool) {}

}  // namespace tdsl::schedule
