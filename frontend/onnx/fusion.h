// Groups of nodes that spell out an operator which is more precise than its parts.
#pragma once

#include "frontend/onnx/model.h"

namespace tdsl::onnx {

/// Puts one operator in place of the last of some nodes that spell it out. The others are left for `prune`.
void fuse_nodes(Graph& graph);

}  // namespace tdsl::onnx
