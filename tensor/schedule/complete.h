// From what a def's author directed to a schedule that decides everything.
#pragma once

#include "tdsl/lower.h"
#include "tensor/schedule/auto/choices.h"
#include "tensor/schedule/schedule.h"
#include "tensor/target/target.h"

namespace tdsl::schedule {

/// A new schedule with the def's own directives, then those of the defs that it calls, then automatic or plain ones
/// for every stage that is left. Applying its directives to the bare def gives the same schedule again.
const Schedule& complete(const DefNode& def, const Options& options, const Target& target, Choices* choices = nullptr);

/// The same for another target, but with the algorithms of a complete schedule, so that the two have the same constants
/// under the same names.
const Schedule& follow(const Schedule& leader, const Options& options, const Target& target);

/// Its directives, as a `schedule` block. A tensor's notes stand as comments before the first that names it.
std::string to_string(const Schedule& schedule, std::map<std::string, std::vector<std::string>> notes = {});

}  // namespace tdsl::schedule
