// Copying a graph with some of its tensors and variables replaced.
#pragma once

#include <unordered_map>

#include "tensor/ir/graph.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {

/// Remembers what replaces what. Operations must be copied after their operands.
class GraphMap {
 public:
  void replace(Expr variable, Expr value) { expressions_[variable] = value; }
  void replace(Tensor tensor, Tensor with) { tensors_[tensor] = with; }
  void replace(const Operation* operation, const Operation* with);
  bool has_replaced(Tensor tensor) const { return tensors_.contains(tensor); }

  Tensor operator()(Tensor tensor) const;
  Tensors operator()(const Tensors& tensors) const;
  /// Simplified.
  Expr operator()(Expr e);

  /// The operation over what replaces its parts, which from now on replaces it.
  const Operation* copy(const Operation* operation);

 private:
  ExprMap expressions_;
  std::unordered_map<Tensor, Tensor> tensors_;
};

/// The operations that `roots` need and that depend on any of `variables`, each after its operands.
std::vector<const Operation*> operations_using(const Tensors& roots, const Exprs& variables);

/// The distinct tensors that `e` reads.
Tensors tensors_read(Expr e);

}  // namespace tdsl::ir
