#include "frontend/onnx/scope.h"

#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// Branches that are built again can nest, and so multiply.
constexpr int kMaxRebuilds = 1000;
/// So do loops, whose bodies are converted a few times, or once for each step.
constexpr int kMaxCalls = 10'000;

/// What a fork is about. An If's condition may be built anew for it, and a Squeeze has one for each open extent.
const void* subject_of(const GraphNode& node, const Term& condition) {
  return node.type == "If" ? &node : condition.value().id();
}

}  // namespace

const Binding& SymbolTable::operator[](const std::string& name) const {
  for (const SymbolTable* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->bindings_.find(name); found != scope->bindings_.end()) return found->second;
  }
  refuse("nothing makes the tensor '{}'", name);
}

void SymbolTable::define(const std::string& name, const Term& term, const Meaning& meaning) {
  bindings_[name] = {folder_.fold(name, term), meaning};
}

void SymbolTable::define_outputs(const GraphNode& node, const Terms& results, const Meaning& meaning) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    if (i >= results.size()) refuse("its output {} is not supported", i);
    Binding binding{folder_.fold(name, results[i]), i == 0 ? meaning : Meaning()};
    const auto is_result = [&](const std::string& input) {
      return !input.empty() && (*this)[input].term.node() == binding.term.node();
    };
    const bool is_new = node.type != "Constant" && std::ranges::none_of(node.inputs, is_result);
    if (is_new && is_tensor(binding.term) && binding.literal.is_none())
      binding.term = builder_.bind(name, binding.term);
    bindings_[name] = binding;
  }
}

void SymbolTable::convert_node(const GraphNode& node) {
  try {
    Node context(node, *this);
    const Terms results = find_mapper(node.type)->map(context);
    context.check_all_read();
    define_outputs(node, results, context.result_meaning());
  } catch (Error& error) {
    error.message = fmt::format("node '{}' ({}): {}", node.label(), node.type, error.message);
    throw;
  }
}

Terms SymbolTable::convert_from(const Graph& graph, size_t first) {
  for (size_t n = first; n < graph.nodes.size(); ++n) {
    try {
      convert_node(graph.nodes[n]);
    } catch (const RanksDiffer& cause) {
      if (graph.nodes[n].type != "If" && cause.node != &graph.nodes[n]) throw;
      return fork(graph, n, cause);
    }
  }
  Terms outputs;
  for (const std::string& name : graph.outputs) {
    const Meaning& meaning = (*this)[name].meaning;
    if (&graph == root_.model_) {
      root_.output_meanings_[name] = meaning;
    } else if (meaning.type != nullptr) {
      refuse("a subgraph that gives {}, as '{}' is, is not supported", meaning.type->name, name);
    }
    outputs.push_back((*this)[name].term);
  }
  return outputs;
}

Terms SymbolTable::fork(const Graph& graph, size_t position, const RanksDiffer& cause) const {
  const auto rest = [&](bool taken) {
    SymbolTable inner = nested();
    inner.assumption_ = {subject_of(*cause.node, cause.condition), taken};
    return inner.convert_from(graph, position);
  };
  try {
    return branch(*cause.node, cause.condition, [&] { return rest(true); }, [&] { return rest(false); });
  } catch (const RanksDiffer& again) {
    if (again.node != cause.node || cause.node->type != "Squeeze") throw;
  }
  // No later node settles the ranks, so the graph's declarations do. Without them the extent is taken not to be 1.
  Terms results = rest(false);
  bool fits = true;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto declared = graph.ranks.find(graph.outputs[i]);
    fits = fits && (declared == graph.ranks.end() || declared->second == results[i].rank());
  }
  if (!fits) results = rest(true);
  const std::string message =
      fmt::format("the Squeeze '{}' has no axes, and these extents would change an output's rank", cause.node->label());
  for (Term& result : results) result = builder_.require(result, fits ? !cause.condition : cause.condition, message);
  return results;
}

std::optional<bool> SymbolTable::verdict(const GraphNode& node, const Term& condition) const {
  for (const SymbolTable* scope = this; scope != nullptr; scope = scope->outer_) {
    if (scope->assumption_.first == subject_of(node, condition)) return scope->assumption_.second;
  }
  return condition.value().as_bool();
}

int SymbolTable::fork_depth() const {
  return (assumption_.first != nullptr ? 1 : 0) + (outer_ != nullptr ? outer_->fork_depth() : 0);
}

Terms SymbolTable::convert(const Graph& graph) {
  for (const StoredTensor& tensor : graph.initializers) {
    if (bindings_.contains(tensor.name)) continue;
    define(tensor.name, builder_.constant(tensor.name, tensor.load()), tensor.meaning);
  }
  return convert_from(graph, 0);
}

Terms SymbolTable::convert_model(const Graph& graph) {
  model_ = &graph;
  Terms plain = convert(graph);
  const Term broadcasts = broadcasting_.condition();
  if (broadcasts.is_none() || !std::ranges::all_of(plain, is_tensor)) return plain;
  const auto general = [&] {
    broadcasting_.start_second_version();
    return nested().convert_from(graph, 0);
  };
  try {
    return builder_.if_else(!broadcasts, [&] { return nested().convert_from(graph, 0); }, general);
  } catch (const Error&) {
    // The model has a use for those extents that cannot wait for the call, so such calls fail their checks.
    return plain;
  }
}

Meaning SymbolTable::output_meaning(const std::string& name) const { return output_meanings_.at(name); }

Terms SymbolTable::call(const Graph& graph, const Terms& inputs) const {
  if (inputs.size() != graph.inputs.size()) {
    refuse("its subgraph takes {} inputs, and is given {}", graph.inputs.size(), inputs.size());
  }
  if (++root_.calls_ > kMaxCalls) refuse("its loops and branches expand to over {} subgraphs", kMaxCalls);
  SymbolTable inner = nested();
  for (size_t i = 0; i < inputs.size(); ++i) inner.define(graph.inputs[i].name, inputs[i]);
  return inner.convert(graph);
}

Terms SymbolTable::branch(const GraphNode& node, const Term& condition, FunctionRef<Terms()> if_true,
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
