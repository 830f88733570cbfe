#include "tensor/ir/graph.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/hash.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

/// Enough of a constant's bytes to tell it from its neighbours.
constexpr int64_t kFingerprintBytes = 32;

/// What a pass may do to the parts of a definition. Binders are the variables that it binds.
struct PartMaps {
  FunctionRef<void(Expr&)> binder;
  FunctionRef<void(Expr&)> expr;
  FunctionRef<void(Tensor&)> tensor;
};

/// The one place that knows the parts of each kind of definition.
void for_each_part(Definition& definition, const PartMaps& on) {
  using std::ranges::for_each;
  if (auto* compute = std::get_if<Compute>(&definition)) {
    for_each(compute->axes, on.binder);
    for_each(compute->elements, on.expr);
  } else if (auto* scatter = std::get_if<Scatter>(&definition)) {
    on.tensor(scatter->base);
    for_each(scatter->axes, on.binder);
    for_each(scatter->indices, on.expr);
    on.expr(scatter->update);
  } else if (auto* state = std::get_if<State>(&definition)) {
    on.binder(state->step);
  } else if (auto* loop = std::get_if<Loop>(&definition)) {
    on.binder(loop->step);
    for_each(loop->initial, on.tensor);
    for_each(loop->states, on.tensor);
    on.expr(loop->proceed);
    for_each(loop->next, on.tensor);
  } else if (auto* branch = std::get_if<Branch>(&definition)) {
    on.expr(branch->condition);
    for_each(branch->if_true, on.tensor);
    for_each(branch->if_false, on.tensor);
  }
}

struct Parts {
  Exprs binders;
  Exprs expressions;
  Tensors tensors;
};

Parts parts_of(const Operation& operation) {
  Parts parts;
  Definition definition = operation.definition;
  const auto on_binder = [&](Expr& binder) {
    parts.binders.push_back(binder);
    parts.expressions.insert(parts.expressions.end(), {binder.first(), binder.extent()});
  };
  for_each_part(definition, {on_binder, [&](Expr& e) { parts.expressions.push_back(e); },
                             [&](Tensor& tensor) { parts.tensors.push_back(tensor); }});
  for (const Tensor result : operation.results) {
    parts.expressions.insert(parts.expressions.end(), result->shape.begin(), result->shape.end());
  }
  for (const Requirement& requirement : operation.requirements) parts.expressions.push_back(requirement.condition);
  return parts;
}

/// Fills in what follows from the definition.
void analyze(Operation& operation) {
  const Parts parts = parts_of(operation);
  std::unordered_set<Tensor> known;
  const auto add_operand = [&](Tensor tensor) {
    if (known.insert(tensor).second) operation.operands.push_back(tensor);
  };
  const auto add_free = [&](std::span<const Expr> variables) {
    for (const Expr v : variables) {
      if (std::ranges::count(operation.free_variables, v) == 0) operation.free_variables.push_back(v);
    }
  };

  bool varies = as<Input>(&operation) != nullptr;
  uint64_t fingerprint = operation.definition.index();
  for (const Tensor tensor : parts.tensors) {
    add_operand(tensor);
    add_free(tensor->producer->free_variables);
    fingerprint = mix(fingerprint, tensor->producer->fingerprint);
  }
  for (const Expr root : parts.expressions) {
    visit(root, [&](Expr e) {
      if (e.is(Op::Read)) add_operand(e.tensor());
      varies |= e.is(Op::Variable) && e.symbol()->role == Symbol::Role::Dimension;
      return true;
    });
    add_free(free_variables(root));
    fingerprint = mix(fingerprint, root->fingerprint);
  }

  if (const auto* state = as<State>(&operation)) {
    add_free(free_variables(state->step));
  } else {
    for (const Expr binder : parts.binders) std::erase(operation.free_variables, binder);
  }
  if (const auto* constant = as<Constant>(&operation); constant && constant->array.size() > 0) {
    const auto length = static_cast<size_t>(std::min(constant->array.byte_size(), kFingerprintBytes));
    operation.hash_of_constants = hash_of({constant->array.data<char>(), length});
  }
  for (const Tensor operand : operation.operands) {
    varies |= operand->producer->varies;
    operation.hash_of_constants = mix(operation.hash_of_constants, operand->producer->hash_of_constants);
  }
  operation.varies = varies;
  operation.is_constant = !varies && operation.free_variables.empty();
  operation.fingerprint = fingerprint;
}

Operation* new_operation(Definition definition, const std::vector<ResultType>& results,
                         std::vector<Requirement> requirements) {
  auto* operation = make<Operation>(std::move(definition));
  operation->requirements = std::move(requirements);
  for (const ResultType& result : results) {
    const auto position = static_cast<int>(operation->results.size());
    operation->results.push_back(make<TensorNode>(operation, position, result.dtype, result.shape));
  }
  analyze(*operation);
  return operation;
}

}  // namespace

const Operation* make_operation(Definition definition, const std::vector<ResultType>& results,
                                std::vector<Requirement> requirements) {
  return new_operation(std::move(definition), results, std::move(requirements));
}

Tensor make_input(std::string_view name, DType dtype, Exprs shape) {
  Operation* operation = new_operation(Input{}, {{dtype, std::move(shape)}}, {});
  operation->fingerprint = mix(operation->fingerprint, hash_of(name));
  const Tensor tensor = operation->results[0];
  tensor->label = tensor->name = name;
  tensor->aliases.emplace_back(name);
  return tensor;
}

Tensor make_constant(Array array) {
  const ResultType type{array.dtype(), Exprs(array.shape().begin(), array.shape().end())};
  const Tensor tensor = make_operation(Constant{array}, {type})->results[0];
  tensor->label = "constant";
  tensor->folded = std::move(array);
  return tensor;
}

Tensor make_compute(std::string label, Exprs axes, Expr element, std::vector<Requirement> requirements) {
  const ResultType type{element.dtype(), extents_of(axes)};
  const Tensor tensor =
      make_operation(Compute{std::move(axes), {element}}, {type}, std::move(requirements))->results[0];
  tensor->label = std::move(label);
  return tensor;
}

Exprs axes_over(const Exprs& shape) {
  Exprs axes;
  for (const Expr extent : shape) axes.push_back(index_variable(fmt::format("i{}", axes.size()), 0, extent));
  return axes;
}

Exprs extents_of(const Exprs& axes) {
  Exprs shape;
  for (const Expr axis : axes) shape.push_back(axis.extent());
  return shape;
}

Expr element_at(Tensor tensor, const Exprs& indices) {
  const auto* compute = as<Compute>(tensor);
  ensure(compute != nullptr, "only a compute has an element to take");
  return substitute(compute->elements[tensor->position], compute->axes, indices);
}

std::optional<std::vector<int64_t>> known_shape(const Exprs& shape) {
  std::vector<int64_t> extents;
  for (const Expr extent : shape) {
    if (!extent.is(Op::Constant)) return std::nullopt;
    extents.push_back(extent.int_value());
  }
  return extents;
}

Exprs expressions_of(const Operation* operation) { return parts_of(*operation).expressions; }

std::vector<const Operation*> operations_of(const Tensors& roots, FunctionRef<bool(const Operation*)> stop) {
  std::vector<const Operation*> order;
  std::unordered_set<const Operation*> seen;
  std::vector<std::pair<const Operation*, size_t>> path;
  const auto enter = [&](const Operation* operation) {
    if (seen.insert(operation).second && !stop(operation)) path.emplace_back(operation, 0);
  };
  for (const Tensor root : roots) {
    enter(root->producer);
    while (!path.empty()) {
      auto& [operation, next] = path.back();
      if (next < operation->operands.size()) {
        enter(operation->operands[next++]->producer);
      } else {
        order.push_back(operation);
        path.pop_back();
      }
    }
  }
  return order;
}

std::vector<const Operation*> operations_of(const Tensors& roots) {
  return operations_of(roots, [](const Operation*) { return false; });
}

void copy_names(const Operation* from, const Operation* to) {
  to->line = from->line;
  to->instance = from->instance;
  for (size_t i = 0; i < to->results.size(); ++i) {
    to->results[i]->label = from->results[i]->label;
    to->results[i]->name = from->results[i]->name;
    to->results[i]->aliases = from->results[i]->aliases;
  }
}

const Operation* map_operation(const Operation* operation, FunctionRef<Expr(Expr)> map_expr,
                               FunctionRef<Tensor(Tensor)> map_tensor) {
  bool changed = false;
  const auto update = [&]<class T>(T& part, T mapped) { changed |= std::exchange(part, mapped) != mapped; };
  const auto on_expr = [&](Expr& e) { update(e, map_expr(e)); };
  const auto on_binder = [&](Expr& binder) { update(binder, map_operands(binder, map_expr)); };

  Definition definition = operation->definition;
  for_each_part(definition, {on_binder, on_expr, [&](Tensor& tensor) { update(tensor, map_tensor(tensor)); }});
  std::vector<ResultType> results;
  for (const Tensor result : operation->results) {
    results.push_back({result->dtype, result->shape});
    std::ranges::for_each(results.back().shape, on_expr);
  }
  std::vector<Requirement> requirements = operation->requirements;
  for (Requirement& requirement : requirements) on_expr(requirement.condition);
  if (!changed) return operation;

  std::erase_if(requirements, [](const Requirement& requirement) { return is_true(requirement.condition); });
  const Operation* copy = make_operation(std::move(definition), results, std::move(requirements));
  copy_names(operation, copy);
  return copy;
}

}  // namespace tdsl::ir
