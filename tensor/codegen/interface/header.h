// The C header.
#pragma once

#include <string>

#include "tdsl/lower.h"
#include "tensor/codegen/machine.h"

namespace tdsl::codegen {

/// Clean as C99 and as C++. Throws `Error`, naming both, if two names would become one in C, or if a rename is wrong.
std::string header_text(const Lowered& lowered, const Machine& machine);

}  // namespace tdsl::codegen
