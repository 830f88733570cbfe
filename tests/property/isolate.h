// Running code that may crash or hang.
#pragma once

#include <string>

#include "tdsl/function_ref.h"

namespace tdsl::property {

struct Outcome {
  /// What `work` returned; or else how it ended, as a kind of failure, a colon and the details.
  std::string text;
  bool returned;
};

/// Runs `work` in a child process, with a limit on its time.
Outcome isolated(FunctionRef<std::string()> work);

}  // namespace tdsl::property
