// `Options::ram`: finding a schedule whose workspace fits.
#pragma once

#include "tdsl/lower.h"
#include "tensor/target/target.h"

namespace tdsl::lowering {

/// The targets, set to give up as little speed for memory as the budget allows. Throws if nothing fits.
std::vector<Target> targets_within_budget(const DefNode& def, const Options& options);

}  // namespace tdsl::lowering
