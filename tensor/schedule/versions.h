// A def whose open dimensions have several typical sizes gets a schedule for each that wants one of its own.
#pragma once

#include "tensor/ir/visit.h"
#include "tensor/schedule/complete.h"

namespace tdsl::schedule {

struct Version {
  const Schedule* schedule;
  /// Of the dimensions. A call takes the first version for which it holds, and for the last it always does.
  ir::Expr suits = ir::truth(true);
  /// For each CPU after the first.
  std::vector<const Schedule*> followers = {};
  /// The dimensions that this fixes, with their sizes.
  ir::ExprMap sizes = {};
};
using Versions = std::vector<Version>;

/// The first sizes of all the dimensions in `options.typical` make one case, the second sizes the next, and so on. A
/// call takes the case whose product of sizes is nearest to its own, by ratio. At exactly those sizes it takes a
/// version that has them as constants.
Versions complete_versions(const DefNode& def, const Options& options, const std::vector<Target>& targets);

/// Throws unless each of `options.typical` names a dimension that one of the defs leaves open, and gives it sizes.
void check_typical(const std::vector<Def>& defs, const Options& options);

}  // namespace tdsl::schedule
