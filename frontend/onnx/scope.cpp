#include "frontend/onnx/scope.h"

#include <algorithm>

#include "frontend/onnx/mapper.h"
#include "tdsl/ops.h"

namespace tdsl::onnx {
namespace {

/// The longest vectors that are folded to literals.
constexpr int64_t kMaxWholes = 32;
constexpr int64_t kMaxFloats = 8;
/// Branches that are built again can nest, and so multiply.
constexpr int kMaxRebuilds = 1000;

bool is_tensor(const Term& term) { return !term.is_none() && term.value().kind() != Value::Kind::Tuple; }

Term literal_of(const Array& array) {
  if (array.shape().size() > 1 || array.dtype() == u64) return {};
  Terms items;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (is_float(array.dtype())) {
      items.emplace_back(array.dtype() == f32 ? as_written(array.data<float>()[i]) : array.as_double(i));
    } else {
      items.push_back(array.dtype() == boolean ? Term(array.as_int(i) != 0) : Term(array.as_int(i)));
    }
  }
  return array.shape().empty() ? items[0] : Term(items);
}

}  // namespace

std::optional<int64_t> known_size(const Term& term) {
  Value size = 1;
  for (const Value extent : term.value().shape()) size = size * extent;
  return size.as_int();
}

Term sole(const Term& term) {
  if (known_size(term) != 1) throw Error(fmt::format("expected one number, not {}", term.value().describe()));
  if (term.value().kind() == Value::Kind::List) return sole(term.items()[0]);
  return term.rank() == 0 ? term : term.at(Terms(term.rank(), 0));
}

const Binding& Scope::operator[](const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->bindings_.find(name); found != scope->bindings_.end()) return found->second;
  }
  refuse("nothing makes the tensor '{}'", name);
}

void Scope::learn(const Term& formula) {
  // Exporters pass shapes through 32 bits, too.
  const Value narrow = cast(i32, formula.value());
  for (const Value form : {cast(i64, formula.value()), narrow, cast(i64, narrow)})
    formulas_.emplace(form.id(), formula);
}

Term Scope::formula_for(Value number) const {
  if (const std::optional<int64_t> known = number.as_int()) return *known;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->formulas_.find(number.id()); found != scope->formulas_.end()) return found->second;
  }
  return {};
}

Binding Scope::fold(const std::string& name, const Term& term) const {
  if (!is_tensor(term)) return {term};
  const DType type = term.dtype();
  const Term typed = builder_.cast(type, term);
  if (known_size(typed).value_or(INT64_MAX) > (is_float(type) ? kMaxFloats : kMaxWholes)) return {typed};
  if (const std::optional<Array> array = typed.value().as_array()) {
    return {builder_.constant(name, *array), literal_of(*array)};
  }
  if ((type != i64 && type != i32) || typed.rank() > 1) return {typed};

  Terms items;
  // Only as members of a vector are elements traced back to what they are.
  for (const Value item : flatten(typed.value()).items()) items.push_back(formula_for(item));
  if (std::ranges::any_of(items, &Term::is_none)) return {typed};
  const Term literal = typed.rank() == 0 ? items[0] : Term(items);
  return {builder_.cast(type, literal), literal};
}

void Scope::define(const std::string& name, const Term& term) { bindings_[name] = fold(name, term); }

void Scope::define_outputs(const GraphNode& node, const Terms& results) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    if (i >= results.size()) refuse("its output {} is not supported", i);
    Binding binding = fold(name, results[i]);
    const auto is_result = [&](const std::string& input) {
      return !input.empty() && (*this)[input].term.node() == binding.term.node();
    };
    const bool is_new = node.type != "Constant" && std::ranges::none_of(node.inputs, is_result);
    if (is_new && is_tensor(binding.term) && binding.literal.is_none())
      binding.term = builder_.bind(name, binding.term);
    bindings_[name] = binding;
  }
}

void Scope::convert_node(const GraphNode& node) {
  try {
    Node context(node, *this);
    const Terms results = find_mapper(node.type)->map(context);
    context.check_all_read();
    define_outputs(node, results);
  } catch (Error& error) {
    error.message = fmt::format("node '{}' ({}): {}", node.label(), node.type, error.message);
    throw;
  }
}

Terms Scope::convert_from(const Graph& graph, size_t first) {
  for (size_t n = first; n < graph.nodes.size(); ++n) {
    try {
      convert_node(graph.nodes[n]);
    } catch (const RanksDiffer& cause) {
      if (graph.nodes[n].type != "If") throw;
      return fork(graph, n, cause);
    }
  }
  Terms outputs;
  for (const std::string& name : graph.outputs) {
    if ((*this)[name].is_packed) refuse("the output '{}' has elements of under 8 bits", name);
    outputs.push_back((*this)[name].term);
  }
  return outputs;
}

Terms Scope::fork(const Graph& graph, size_t position, const RanksDiffer& cause) const {
  const auto rest = [&](bool taken) {
    Scope inner = nested();
    inner.assumption_ = {cause.node, taken};
    return inner.convert_from(graph, position);
  };
  return branch(*cause.node, cause.condition, [&] { return rest(true); }, [&] { return rest(false); });
}

std::optional<bool> Scope::verdict(const GraphNode& node, const Term& condition) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (scope->assumption_.first == &node) return scope->assumption_.second;
  }
  return condition.value().as_bool();
}

Terms Scope::convert(const Graph& graph) {
  for (const StoredTensor& tensor : graph.initializers) {
    if (bindings_.contains(tensor.name)) continue;
    define(tensor.name, builder_.constant(tensor.name, tensor.load()));
    bindings_[tensor.name].is_packed = tensor.is_packed;
  }
  return convert_from(graph, 0);
}

Terms Scope::call(const Graph& graph, const Terms& inputs) const {
  if (inputs.size() != graph.inputs.size()) {
    refuse("its subgraph takes {} inputs, and is given {}", graph.inputs.size(), inputs.size());
  }
  Scope inner = nested();
  for (size_t i = 0; i < inputs.size(); ++i) inner.define(graph.inputs[i].name, inputs[i]);
  return inner.convert(graph);
}

Terms Scope::branch(const GraphNode& node, const Term& condition, FunctionRef<Terms()> if_true,
                    FunctionRef<Terms()> if_false) const {
  if (const std::optional<bool> known = verdict(node, condition)) return *known ? if_true() : if_false();
  std::vector<Terms> arms;
  const auto build = [&](FunctionRef<Terms()> arm) {
    const Terms results = arm();
    if (!std::ranges::all_of(results, is_tensor)) refuse("a branch that is decided at run time must give tensors");
    if (!arms.empty() && !std::ranges::equal(arms[0], results, {}, &Term::rank, &Term::rank)) {
      throw RanksDiffer(node, condition);
    }
    return arms.emplace_back(results);
  };
  try {
    return builder_.if_else(condition, [&] { return build(if_true); }, [&] { return build(if_false); });
  } catch (const Error& error) {
    if (dynamic_cast<const Refusal*>(&error) != nullptr || arms.size() == 2) throw;
    if (++root_.rebuilds_ > kMaxRebuilds) refuse("too many branches depend on open shapes; fix some with --shape");
    if (dynamic_cast<const RanksDiffer*>(&error) != nullptr) throw;
    Terms results = arms.empty() ? if_false() : if_true();
    for (Term& result : results)
      result = builder_.require(result, arms.empty() ? !condition : condition, error.message);
    return results;
  }
}

}  // namespace tdsl::onnx
