// What the evaluator would spend on a constant.
#pragma once

#include "tensor/ir/graph.h"

namespace tdsl::reference {

/// Whether `tensor` is constant, and evaluates in a fraction of a second or in a few passes over the arrays that it is
/// made from. A loop that may stop early counts in full.
bool is_quick_to_evaluate(ir::Tensor tensor);

}  // namespace tdsl::reference
