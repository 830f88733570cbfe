// Passes over a model's graphs that come before any operator is mapped.
#include <algorithm>
#include <queue>
#include <set>
#include <unordered_map>

#include "frontend/onnx/model.h"

namespace tdsl::onnx {
namespace {

constexpr int kMaxCallDepth = 64;
constexpr size_t kMaxInlinedNodes = 200'000;

template <class Visit>
void for_subgraphs(GraphNode& node, const Visit& visit) {
  for (auto& [name, attribute] : node.attributes) {
    if (auto* graph = std::get_if<Graph>(&attribute)) visit(*graph);
  }
}

size_t count_nodes(Graph& graph) {
  size_t count = graph.nodes.size();
  for (GraphNode& node : graph.nodes) for_subgraphs(node, [&](Graph& inner) { count += count_nodes(inner); });
  return count;
}

/// A function's body as one call sees it: with the call's names and attributes, and its own names under a prefix.
class Instance {
 public:
  Instance(const GraphNode& call, const Function& function, std::string prefix)
      : call_(call), function_(function), prefix_(std::move(prefix)) {
    const Graph& body = function.body;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size()) {
      refuse("node '{}' has more inputs or outputs than the function {}", call.label(), call.type);
    }
    for (size_t i = 0; i < body.inputs.size(); ++i)
      names_[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
  }

  std::vector<GraphNode> nodes() {
    // An output takes the call's name, unless it already has another; then it is copied.
    std::vector<size_t> copied;
    for (size_t i = 0; i < call_.outputs.size(); ++i) {
      if (call_.outputs[i].empty()) continue;
      if (!names_.emplace(function_.body.outputs[i], call_.outputs[i]).second) copied.push_back(i);
    }
    Graph body = function_.body;
    adapt(body);
    for (const size_t i : copied) {
      body.nodes.push_back(
          {.type = "Identity", .version = 1, .inputs = {body.outputs[i]}, .outputs = {call_.outputs[i]}});
    }
    return std::move(body.nodes);
  }

 private:
  void rename(std::string& name) const {
    const auto found = names_.find(name);
    if (!name.empty()) name = found != names_.end() ? found->second : prefix_ + name;
  }

  void adapt(Graph& graph) const {
    for (GraphInput& input : graph.inputs) rename(input.name);
    for (StoredTensor& tensor : graph.initializers) rename(tensor.name);
    for (std::string& name : graph.outputs) rename(name);
    for (GraphNode& node : graph.nodes) {
      if (!node.name.empty()) node.name = prefix_ + node.name;
      for (std::string& name : node.inputs) rename(name);
      for (std::string& name : node.outputs) rename(name);
      for_subgraphs(node, [&](Graph& inner) { adapt(inner); });
      resolve_references(node.attributes);
    }
  }

  void resolve_references(Attributes& attributes) const {
    for (auto entry = attributes.begin(); entry != attributes.end();) {
      const auto* reference = std::get_if<Reference>(&entry->second);
      const Attributes& source =
          reference != nullptr && call_.attributes.contains(reference->name) ? call_.attributes : function_.defaults;
      if (reference != nullptr && !source.contains(reference->name)) {
        entry = attributes.erase(entry);
        continue;
      }
      if (reference != nullptr) entry->second = source.at(reference->name);
      ++entry;
    }
  }

  const GraphNode& call_;
  const Function& function_;
  std::string prefix_;
  std::unordered_map<std::string, std::string> names_;
};

class Inliner {
 public:
  explicit Inliner(const Model& model) : model_(model) {}

  void expand(Graph& graph, int depth) {
    if (depth > kMaxCallDepth) refuse("its calls and subgraphs nest over {} deep", kMaxCallDepth);
    for (const GraphNode& node : graph.nodes) taken_.insert(node.outputs.begin(), node.outputs.end());
    std::vector<GraphNode> nodes;
    for (GraphNode& node : graph.nodes) {
      const auto function = model_.functions.find({node.type, node.overload});
      if (function == model_.functions.end()) {
        for_subgraphs(node, [&](Graph& inner) { expand(inner, depth + 1); });
        nodes.push_back(std::move(node));
        continue;
      }
      if (depth >= kMaxCallDepth)
        refuse("the function {} calls itself, or lies over {} calls deep", node.type, kMaxCallDepth);
      Graph body{.nodes = Instance(node, function->second, fresh_prefix(node)).nodes()};
      if ((made_ += count_nodes(body) + 1) > kMaxInlinedNodes)
        refuse("its functions expand to over {} nodes", kMaxInlinedNodes);
      expand(body, depth + 1);
      std::ranges::move(body.nodes, std::back_inserter(nodes));
    }
    graph.nodes = std::move(nodes);
  }

 private:
  /// One that no name starts with yet.
  std::string fresh_prefix(const GraphNode& call) {
    std::string prefix = call.label() + "/";
    for (auto next = taken_.lower_bound(prefix); next != taken_.end() && next->starts_with(prefix);
         next = taken_.lower_bound(prefix)) {
      prefix = fmt::format("{}.{}/", call.label(), ++suffixes_);
    }
    taken_.insert(prefix);
    return prefix;
  }

  const Model& model_;
  std::set<std::string> taken_;
  size_t made_ = 0;
  size_t suffixes_ = 0;
};

std::unordered_map<std::string, size_t> producers_of(const Graph& graph) {
  std::unordered_map<std::string, size_t> producers;
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    for (const std::string& name : graph.nodes[n].outputs) {
      if (!name.empty() && !producers.emplace(name, n).second) refuse("two nodes make the tensor '{}'", name);
    }
  }
  return producers;
}

/// What a node reads, in its subgraphs too. Those are pruned on the way.
Names reads_of(GraphNode& node) {
  Names names = node.inputs;
  for_subgraphs(node, [&](Graph& inner) {
    for (const std::string& name : prune(inner)) {
      if (std::ranges::count(inner.inputs, name, &GraphInput::name) == 0) names.push_back(name);
    }
  });
  std::erase(names, "");
  return names;
}

}  // namespace

std::string GraphNode::label() const {
  const auto output = std::ranges::find_if_not(outputs, &std::string::empty);
  return name.empty() && output != outputs.end() ? *output : name;
}

void inline_functions(Model& model) {
  if (!model.functions.empty()) Inliner(model).expand(model.graph, 0);
}

Names prune(Graph& graph) {
  const std::unordered_map<std::string, size_t> producers = producers_of(graph);
  std::vector<std::vector<size_t>> readers(graph.nodes.size());
  // For each node that is needed, how many of its reads are not yet made.
  std::map<size_t, int> waiting;
  std::vector<size_t> unvisited;
  std::set<std::string> outside;
  const auto need = [&](const std::string& name) -> std::optional<size_t> {
    const auto producer = producers.find(name);
    if (producer == producers.end()) {
      outside.insert(name);
      return std::nullopt;
    }
    if (waiting.emplace(producer->second, 0).second) unvisited.push_back(producer->second);
    return producer->second;
  };
  for (const std::string& name : graph.outputs) need(name);

  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  while (!unvisited.empty()) {
    const size_t n = unvisited.back();
    unvisited.pop_back();
    for (const std::string& name : reads_of(graph.nodes[n])) {
      if (const std::optional<size_t> producer = need(name)) {
        readers[*producer].push_back(n);
        ++waiting[n];
      }
    }
    if (waiting[n] == 0) ready.push(n);
  }

  std::vector<GraphNode> ordered;
  while (!ready.empty()) {
    const size_t n = ready.top();
    ready.pop();
    waiting.erase(n);
    ordered.push_back(std::move(graph.nodes[n]));
    for (const size_t reader : readers[n]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  if (!waiting.empty()) refuse("node '{}' depends on a cycle", graph.nodes[waiting.begin()->first].label());
  graph.nodes = std::move(ordered);
  std::erase_if(graph.initializers, [&](const StoredTensor& tensor) { return outside.erase(tensor.name) == 0; });
  return {outside.begin(), outside.end()};
}

}  // namespace tdsl::onnx
