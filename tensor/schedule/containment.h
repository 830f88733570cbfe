// store_in: a tensor that a concat or a pad would copy is computed straight into its place there.
#pragma once

#include <optional>

#include "tensor/schedule/schedule.h"

namespace tdsl::schedule {

/// It follows from the dimensions alone.
bool is_known_at_entry(ir::Expr e);

/// The indices in `whole` of the first element of `part`, if `whole` is proved to hold all of `part` there, unchanged.
/// Both must be computes of one result, and the size of `whole` must follow from the def's dimensions alone.
std::optional<ir::Exprs> corner_in(const Schedule& schedule, const StageNode& part, const StageNode& whole);

}  // namespace tdsl::schedule
