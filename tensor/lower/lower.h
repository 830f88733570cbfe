// Lowering, for a caller that has completed the schedules itself.
#pragma once

#include "tdsl/lower.h"
#include "tensor/ir/module.h"
#include "tensor/schedule/versions.h"

namespace tdsl::lowering {

/// One entry for each schedule, which must be complete for every CPU that the options name.
Lowered lower_schedules(const std::vector<schedule::Versions>& schedules, const Options& options,
                        std::vector<ir::Labels> labels = {});

}  // namespace tdsl::lowering
