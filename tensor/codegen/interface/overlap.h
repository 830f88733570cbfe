// The check that nothing a call writes overlaps another of its arguments, which the kernels rely on.
#pragma once

#include <string>

#include "tensor/codegen/interface/interface.h"

namespace tdsl::codegen {

/// Adds the function that all defs share, and returns its name.
std::string add_overlap_check(Interface& interface);

/// Fails with `TDSL_OVERLAP`, by a call of that function. The entry's variables must be bound.
ir::Stmts check_overlap(const std::string& function, const ir::Entry& entry);

}  // namespace tdsl::codegen
