#include "frontend/onnx/scope.h"

#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// Branches that are built again can nest, and so multiply.
constexpr int kMaxRebuilds = 1000;
/// So do loops, whose bodies are converted a few times, or once for each step.
constexpr int kMaxCalls = 10'000;

}  // namespace

const Binding& Scope::operator[](const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->bindings_.find(name); found != scope->bindings_.end()) return found->second;
  }
  refuse("nothing makes the tensor '{}'", name);
}

void Scope::define(const std::string& name, const Term& term) { bindings_[name] = {folder_.fold(name, term)}; }

void Scope::define_outputs(const GraphNode& node, const Terms& results) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    if (i >= results.size()) refuse("its output {} is not supported", i);
    Binding binding{folder_.fold(name, results[i])};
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
  if (++root_.calls_ > kMaxCalls) refuse("its loops and branches expand to over {} subgraphs", kMaxCalls);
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
    if (!std::ranges::all_of(results, is_tensor))
      refuse("a branch that is decided at run time is supported only if it gives tensors");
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
