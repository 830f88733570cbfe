// The reference evaluator. It runs the graph's definitions as they stand, and knows nothing of schedules.
#pragma once

#include <unordered_map>
#include <vector>

#include "tensor/ir/graph.h"

namespace tdsl::reference {

struct Bindings {
  std::unordered_map<ir::Tensor, Array> tensors;
  std::unordered_map<ir::Expr, int64_t> dimensions;
};

/// The contents of `roots`. An intermediate is freed after its last use. Throws `Error` where compiled code would
/// fail: on a requirement that does not hold, or a needed read that is out of bounds.
///
/// It is also how constants are folded and packed, so copies and element-wise work run near the speed of memory.
std::vector<Array> evaluate(const ir::Tensors& roots, const Bindings& bindings = {});
/// The same for constants, but hands each to `take` in turn and then lets it go.
void evaluate_in_turn(const ir::Tensors& roots, FunctionRef<void(const Array&)> take);

}  // namespace tdsl::reference
