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
  /// A constant of `u8` whose elements fit in four bits, and are stored so.
  struct Nibbles {
    ir::Tensor tensor;
  };
  /// A tensor, a list of `i64` scalars, an earlier node's result, or such a constant.
  using Input = std::variant<ir::Tensor, ir::Exprs, Earlier, Nibbles>;
  struct Node {
    std::string op;
    std::vector<Input> inputs;
    Attributes attributes;
  };

  std::vector<Node> nodes;
  /// It needs the opset that brought blocks to quantisation.
  bool has_blocks = false;
};

/// The operator call that gave `operation`, in ONNX's own operators, if they mean the same with these arguments.
/// Whatever has no recipe is exported from its definition.
std::optional<Recipe> recipe_for(const ir::Operation* operation);

}  // namespace tdsl::onnx_export
