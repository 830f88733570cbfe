// One entry for a def that has code for several CPUs.
#pragma once

#include "tensor/ir/module.h"

namespace tdsl::lowering {

/// Takes a module that has an entry for every def for the first CPU, then for the second, and so on. Leaves one for
/// each def, whose function calls that of `Entry::variant`, and whose workspace is enough for any.
void join_variants(ir::Module& module, size_t count);

}  // namespace tdsl::lowering
