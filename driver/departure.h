// Where compiled code first departs from the reference evaluator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/inputs.h"

namespace tdsl::driver {

struct Comparison {
  /// How many tensors were compared.
  size_t tensors = 0;
  /// It names the first that differs by more than the request's tolerance, and is placed at its statement.
  std::optional<ProgramError> departure;
};

/// Compares the tensors that the def's statements name, in order. `results` are those of its ordinary build.
Comparison compare_tensors(const Invocation& invocation, const std::vector<Array>& results, const Request& request);

}  // namespace tdsl::driver
