// Bounds inference: how much of a tensor one iteration of a loop needs.
#pragma once

#include <unordered_map>
#include <vector>

#include "tensor/arith/interval.h"
#include "tensor/schedule/schedule.h"

namespace tdsl::schedule {

/// One interval for each axis. It may reach outside the tensor, where nothing is computed.
using Box = std::vector<ir::Interval>;
using Boxes = std::unordered_map<const StageNode*, Box>;

/// Widens the box of each compute that `expressions` read, to hold those reads while the variables vary. Variables
/// that the expressions bind vary over their ranges. Where a read has no bound, the tensor's own is taken.
void add_reads(const Schedule& schedule, const ir::Exprs& expressions, ir::Intervals varying, Boxes& boxes);

/// Adds what `stage` reads to compute its own box.
void add_reads_of(const Schedule& schedule, const StageNode& stage, Boxes& boxes);

}  // namespace tdsl::schedule
