// The text in which operators declare their parameters; operator.h describes it.
#pragma once

#include <string_view>
#include <vector>

#include "tdsl/registry.h"

namespace tdsl::ops {

/// The name and the parameters.
OperatorInfo parse_signature(std::string_view signature);

/// The value of a parameter that is left out: `none` if it has no default.
Value default_of(const Parameter& parameter);

}  // namespace tdsl::ops
