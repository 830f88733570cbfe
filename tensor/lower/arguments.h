// The literals of a nest that its kernel takes as arguments, so that layers which differ only in those share it.
#pragma once

#include "tensor/ir/stmt.h"

namespace tdsl::lowering {

/// The nest with variables for its statuses, and for the scales and zero points of its quantised tensors. Their
/// definitions are added to `lets`.
ir::Stmt with_arguments(ir::Stmt nest, ir::Stmts& lets);

}  // namespace tdsl::lowering
