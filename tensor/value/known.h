// What is known of a value at build time.
#pragma once

#include "tensor/ir/graph.h"

namespace tdsl {

/// `e` with each element that it reads at a known place replaced by what that element is, wherever that is a number
/// or follows from dimensions alone. This is how shape arithmetic on small tensors folds away.
ir::Expr resolve(ir::Expr e);

/// The contents of a constant tensor.
const Array& contents_of(ir::Tensor tensor);

}  // namespace tdsl
