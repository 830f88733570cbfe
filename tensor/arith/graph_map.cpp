#include "tensor/arith/graph_map.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/arith/simplify.h"

namespace tdsl::ir {

void GraphMap::replace(const Operation* operation, const Operation* with) {
  for (size_t i = 0; i < operation->results.size(); ++i) replace(operation->results[i], with->results[i]);
}

Tensor GraphMap::operator()(Tensor tensor) const {
  const auto found = tensors_.find(tensor);
  return found == tensors_.end() ? tensor : found->second;
}

Tensors GraphMap::operator()(const Tensors& tensors) const {
  Tensors mapped;
  for (const Tensor tensor : tensors) mapped.push_back((*this)(tensor));
  return mapped;
}

Expr GraphMap::operator()(Expr e) {
  const auto redirect = [&](Expr node) {
    return node.is(Op::Read) ? read((*this)(node.tensor()), {node.operands().begin(), node.operands().end()}) : node;
  };
  return simplify(transform(e, redirect, expressions_));
}

const Operation* GraphMap::copy(const Operation* operation) {
  const Operation* copied =
      map_operation(operation, [&](Expr e) { return (*this)(e); }, [&](Tensor tensor) { return (*this)(tensor); });
  replace(operation, copied);
  return copied;
}

std::vector<const Operation*> operations_using(const Tensors& roots, const Exprs& variables) {
  return operations_of(roots, [&](const Operation* operation) {
    return std::ranges::find_first_of(operation->free_variables, variables) == operation->free_variables.end();
  });
}

Tensors tensors_read(Expr e) {
  Tensors found;
  std::unordered_set<Tensor> seen;
  visit(e, [&](Expr node) {
    if (node.is(Op::Read) && seen.insert(node.tensor()).second) found.push_back(node.tensor());
    return holds(node, kReads);
  });
  return found;
}

}  // namespace tdsl::ir
