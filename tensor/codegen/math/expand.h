// Operations that machines lack, in terms of those that they have.
#pragma once

#include "tensor/codegen/machine.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// A replacement for the root of `e`, or null if the root can be emitted as it is. The replacement's nodes may need
/// expanding in their turn. Functions of f64 become calls to the C library, one for each lane; nothing else does.
ir::Expr expand(ir::Expr e, const Machine& machine);

}  // namespace tdsl::codegen
