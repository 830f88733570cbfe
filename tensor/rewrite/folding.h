// Which constant tensors are evaluated at build time.
#pragma once

#include "tensor/ir/graph.h"

namespace tdsl::rewrite {

/// Whether a constant operation is cheap enough to evaluate, and its result not so much larger than what it is made
/// from that computing it at run time is better.
bool is_worth_folding(const ir::Operation* operation);

/// Whether every element of a compute is one literal.
bool is_uniform(const ir::Operation* operation);

}  // namespace tdsl::rewrite
