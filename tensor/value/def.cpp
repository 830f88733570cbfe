// Making defs, calling them and evaluating them. Their schedules are in schedule/stage.cpp.
#include <algorithm>

#include "tdsl/text.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/reference/evaluate.h"
#include "tensor/value/def_node.h"
#include "tensor/value/internal.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Op;
using ir::Tensor;

bool is_dimension(Expr e) { return e && e.is(Op::Variable) && e.symbol()->role == ir::Symbol::Role::Dimension; }
bool has(const auto& items, const auto& item) { return std::ranges::find(items, item) != items.end(); }

/// The input that a parameter is; null for a dimension.
Tensor input_of(Value parameter) {
  const Expr scalar = parameter.kind() == Value::Kind::Scalar ? to_expr(parameter) : Expr();
  if (is_dimension(scalar)) return nullptr;
  const Tensor tensor = scalar && scalar.is(Op::Read) ? scalar.tensor()
                        : parameter.is_none()         ? nullptr
                                                      : parameter.node()->tensor;
  if (tensor == nullptr || ir::as<ir::Input>(tensor) == nullptr) {
    fail("a parameter is an input or a dimension, not {}", parameter.describe());
  }
  return tensor;
}

void add_parameter(DefNode& def, Value parameter) {
  const Tensor tensor = input_of(parameter);
  for (const Expr extent : tensor != nullptr ? tensor->shape : ir::Exprs{to_expr(parameter)}) {
    if (is_dimension(extent) && !has(def.dimensions, extent)) def.dimensions.push_back(extent);
  }
  if (tensor == nullptr) return;
  if (std::ranges::any_of(def.inputs, [&](Tensor other) { return other->name == tensor->name; })) {
    fail("two inputs are called {}", source_name(tensor->name));
  }
  def.inputs.push_back(tensor);
}

void add_output(DefNode& def, const Output& output) try {
  if (std::ranges::count(def.outputs, output.name, &Output::name) > 0)
    fail("two outputs are called {}", source_name(output.name));
  if (output.value.kind() == Value::Kind::Tuple) {
    fail("the output {} is a tuple, {}; list its members as outputs", source_name(output.name),
         output.value.describe());
  }
  const Tensor tensor = to_tensor(output.value);
  if (const ir::Exprs& open = tensor->producer->free_variables; !open.empty()) {
    fail("the output {} depends on the axis {}", source_name(output.name), source_name(open[0].symbol()->name));
  }
  def.outputs.push_back({output.name, let(output.name, wrap(tensor))});
  def.results.push_back(tensor);
  if (tensor->name.empty()) tensor->name = output.name;
} catch (Error& error) {
  error.statement = output.name;
  throw;
}

void add_update(DefNode& def, const Output& update) try {
  const auto input = std::ranges::find(def.inputs, update.name, &ir::TensorNode::name);
  if (input == def.inputs.end())
    fail("the state {} is no input of {}", source_name(update.name), source_name(def.name));
  if (has(def.states, *input)) fail("the state {} is listed twice", source_name(update.name));
  const Value next = annotate(update.name, update.value, (*input)->dtype, wrap(*input).shape());
  const Tensor tensor = next.id() == wrap(*input).id() ? *input : to_tensor(next);
  if (const ir::Exprs& open = tensor->producer->free_variables; !open.empty()) {
    fail("the state {} depends on the axis {}", source_name(update.name), source_name(open[0].symbol()->name));
  }
  def.updates.push_back({update.name, let(update.name, wrap(tensor))});
  def.states.push_back(*input);
  def.results.push_back(tensor);
} catch (Error& error) {
  error.statement = update.name;
  throw;
}

void check_closed(const DefNode& def) {
  ir::Tensors roots = def.results;
  roots.insert(roots.end(), def.inputs.begin(), def.inputs.end());
  for (const ir::Operation* operation : ir::operations_of(roots)) {
    if (ir::as<ir::Input>(operation) != nullptr && !has(def.inputs, operation->results[0])) {
      fail("{} needs the input {}, which is not among its parameters", source_name(def.name),
           source_name(operation->results[0]->name));
    }
    for (const Expr e : operation->varies ? expressions_of(operation) : ir::Exprs()) {
      for (const Expr variable : ir::collect(e, Op::Variable)) {
        if (!is_dimension(variable) || has(def.dimensions, variable)) continue;
        Error error(fmt::format("nothing gives the dimension {} its value", source_name(variable.symbol()->name)));
        error.help.emplace_back("let it stand alone in an input's shape, or make it a parameter of type dim");
        throw error;
      }
    }
  }
}

void check_count(const DefNode& def, size_t given) {
  if (given == def.parameters.size()) return;
  fail("{} takes {} argument{}, not {}", source_name(def.name), def.parameters.size(),
       def.parameters.size() == 1 ? "" : "s", given);
}

std::string mismatch(const DefNode& def, Tensor input, const std::string& given) {
  return fmt::format("the argument {} of {} must be {}, but is {}", source_name(input->name), source_name(def.name),
                     type_string(input), given);
}

/// Maps the def's dimensions and inputs to what the arguments give them.
void bind_arguments(const DefNode& def, const std::vector<Value>& arguments, ir::GraphMap& map) {
  ir::Exprs bound;
  const auto bind = [&](Expr dimension, Expr value) {
    if (has(bound, dimension)) return;
    bound.push_back(dimension);
    map.replace(dimension, value);
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (input_of(def.parameters[i]) == nullptr) bind(to_expr(def.parameters[i]), to_extent(arguments[i]));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor input = input_of(def.parameters[i]);
    if (input == nullptr) continue;
    const Value given = numeric(arguments[i]);
    if (given.rank() != input->rank() || (!given.is_untyped() && given.dtype() != input->dtype)) {
      throw Error(mismatch(def, input, given.describe()));
    }
    for (int axis = 0; axis < input->rank(); ++axis) {
      if (is_dimension(input->shape[axis])) bind(input->shape[axis], to_expr(given.extent(axis)));
    }
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor input = input_of(def.parameters[i]);
    if (input == nullptr) continue;
    std::vector<Value> shape;
    for (const Expr extent : input->shape) shape.push_back(wrap(map(extent)));
    const Value given = meet(arguments[i], input->dtype);
    map.replace(input, to_tensor(conform(given, shape, mismatch(def, input, given.describe()))));
  }
}

}  // namespace

Def::Def(std::string_view name, const std::vector<Value>& parameters, const std::vector<Output>& outputs,
         const std::vector<Output>& states)
    : node_(ir::make<DefNode>(std::string(name), parameters)) {
  for (const Value parameter : parameters) add_parameter(*node_, parameter);
  for (const Output& output : outputs) add_output(*node_, output);
  for (const Output& update : states) add_update(*node_, update);
  check_closed(*node_);
}

const std::string& Def::name() const { return node_->name; }

// A copy of one of these values may outlive the def, so they count as values that the caller made.
const std::vector<Value>& Def::parameters() const {
  ir::Arena::current();
  return node_->parameters;
}

const std::vector<Output>& Def::outputs() const {
  ir::Arena::current();
  return node_->outputs;
}

const std::vector<Output>& Def::states() const {
  ir::Arena::current();
  return node_->updates;
}

std::string Def::signature() const {
  const Lease lease;
  const auto type_of = [](Tensor tensor) {
    std::string extents;
    for (const Expr e : tensor->shape)
      extents += (extents.empty() ? "" : ", ") + (holds(e, ir::kReads) ? "?" : to_string(e));
    return std::string(name_of(tensor->dtype)) + (extents.empty() ? "" : "[" + extents + "]");
  };
  std::string parameters;
  for (const Value parameter : node_->parameters) {
    const Tensor input = input_of(parameter);
    parameters += parameters.empty() ? "" : ", ";
    parameters += has(node_->states, input) ? "inout " : "";
    parameters += input != nullptr ? source_name(input->name) + ": " + type_of(input) : parameter.describe() + ": dim";
  }
  std::string results;
  for (size_t i = 0; i < node_->outputs.size(); ++i) {
    results += (i > 0 ? ", " : "") + source_name(node_->outputs[i].name) + ": " + type_of(node_->results[i]);
  }
  return fmt::format("{}({}) -> {}", source_name(node_->name), parameters,
                     node_->outputs.size() == 1 ? results : "(" + results + ")");
}

Value Def::call(const std::vector<Value>& arguments) const {
  check_count(*node_, arguments.size());
  ir::GraphMap map;
  bind_arguments(*node_, arguments, map);

  const uint32_t call = ir::Arena::current().next_serial();
  for (const ir::Operation* operation : ir::operations_of(node_->results)) {
    const ir::Operation* copy = map.has_replaced(operation->results[0]) ? operation : map.copy(operation);
    if (copy == operation) continue;
    if (node_->schedule != nullptr) copy->instance = ir::make<ir::Instance>(node_, operation, call);
    for (const Tensor result : copy->results) {
      result->label = std::exchange(result->name, "");
      result->aliases.clear();
    }
  }
  std::vector<Value> results;
  for (const Tensor result : node_->results) results.push_back(wrap(map(result)));
  return results.size() == 1 ? results[0] : tuple(results);
}

std::vector<Array> Def::evaluate(const std::vector<Array>& arguments) const {
  const Lease lease;
  check_count(*node_, arguments.size());
  reference::Bindings bindings;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Array& given = arguments[i];
    const Tensor input = input_of(node_->parameters[i]);
    if (input == nullptr) {
      if (given.size() != 1 || !is_integer(given.dtype()) || given.as_int(0) < 0) {
        fail("the dimension {} must be one whole number, and not negative", node_->parameters[i].describe());
      }
      bindings.dimensions[to_expr(node_->parameters[i])] = given.as_int(0);
      continue;
    }
    bindings.tensors.emplace(input, given);
    for (size_t axis = 0; axis < std::min(input->shape.size(), given.shape().size()); ++axis) {
      if (is_dimension(input->shape[axis])) bindings.dimensions.emplace(input->shape[axis], given.shape()[axis]);
    }
  }

  ir::GraphMap known;
  for (const auto& [dimension, value] : bindings.dimensions) known.replace(dimension, value);
  for (const Tensor input : node_->inputs) {
    const Array& given = bindings.tensors.at(input);
    ir::Exprs shape;
    for (const Expr extent : input->shape) shape.push_back(known(extent));
    if (given.dtype() != input->dtype || ir::known_shape(shape) != given.shape()) {
      throw Error(mismatch(*node_, input, std::string(name_of(given.dtype())) + Value(given.shape()).describe()));
    }
  }
  return reference::evaluate(node_->results, bindings);
}

}  // namespace tdsl
