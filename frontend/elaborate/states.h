// Turning a pair of an input and an output into an `inout` parameter.
#pragma once

#include "tdsl/program.h"

namespace tdsl::syntax {

/// See `Specialization::states`.
void make_states(Program& program, const std::vector<std::pair<std::string, std::string>>& patterns);

}  // namespace tdsl::syntax
