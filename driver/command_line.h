// The grammar of the command line.
#pragma once

namespace tdsl::driver {

/// Parses the arguments and runs the command that they name. Returns the exit status, or throws what it throws.
int run_command_line(int argc, const char* const* argv);

}  // namespace tdsl::driver
