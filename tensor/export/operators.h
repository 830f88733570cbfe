// The operators that ONNX has too.
#pragma once

#include <variant>

#include "tensor/export/writer.h"
#include "tensor/ir/graph.h"

namespace tdsl::onnx_export {

/// A few nodes, of which the last gives the result.
struct Recipe {
  /// An earlier node's position.
  using Earlier = size_t;
  /// A tensor, a list of `i64` scalars, or an earlier node's result.
  using Input = std::variant<ir::Tensor, ir::Exprs, Earlier>;
  struct Node {
    std::string op;
    std::vector<Input> inputs;
    Attributes attributes;
  };

  std::vector<Node> nodes;
};

/// The operator call that gave `operation`, in ONNX's own operators, if they mean the same with these arguments.
/// Whatever has no recipe is exported from its definition.
std::optional<Recipe> recipe_for(const ir::Operation* operation);

}  // namespace tdsl::onnx_export
