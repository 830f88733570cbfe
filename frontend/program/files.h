// Where a program's files are.
#pragma once

#include <string>

#include "tdsl/program.h"

namespace tdsl::syntax {

/// A path in a `load`, from the working directory.
std::string path_in(const Program& program, const std::string& path);

}  // namespace tdsl::syntax
