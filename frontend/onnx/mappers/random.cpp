// Random numbers. A module gives the same bits for the same arguments, so the caller gives a seed.
#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

constexpr size_t kSeedInput = 1;

Term draw(Node& node, const Term& shape, const char* distribution, DType type) {
  if (!node.has(kSeedInput)) refuse("random numbers inside a loop are not supported");
  node.ignore({"seed"});
  return node.call("random", {shape, node[kSeedInput], node.get<int64_t>("stream"), distribution, type});
}

DType result_type(Node& node) {
  if (node.has("dtype")) return element_type(node.get<int64_t>("dtype"));
  return node.has(0) ? node[0].dtype() : f32;
}

/// In the shape of the input, or of the attribute.
Term noise(Node& node, const char* distribution, double offset, double scale) {
  const Term shape = node.has(0) ? Term(node[0].shape()) : Term(node.get<Ints>("shape"));
  const Term x = widened(node.builder(), draw(node, shape, distribution, result_type(node)));
  const Term scaled = scale == 1 ? x : x * scale;
  return node.cast(result_type(node), offset == 0 ? scaled : scaled + offset);
}

Term normal(Node& node) { return noise(node, "normal", node.real("mean", 0), node.real("scale", 1)); }
Term uniform(Node& node) {
  return noise(node, "uniform", node.real("low", 0), node.real("high", 1) - node.real("low", 0));
}

Term bernoulli(Node& node) {
  return node.cast(result_type(node), draw(node, node[0].shape(), "uniform", f64) < node.cast(f64, node[0]));
}

void pass_seed(Graph& graph, const std::string& seed, int64_t& streams) {
  static const Mappers kRandom = random_mappers();
  for (GraphNode& node : graph.nodes) {
    if (std::ranges::count(kRandom, node.type, &Mapper::type) > 0 && node.inputs.size() <= kSeedInput) {
      node.inputs.resize(kSeedInput);
      node.inputs.push_back(seed);
      node.attributes["stream"] = streams++;
    }
    for (auto& [name, attribute] : node.attributes) {
      if (auto* arm = std::get_if<Graph>(&attribute); arm != nullptr && node.type == "If")
        pass_seed(*arm, seed, streams);
    }
  }
}

void collect_names(const Graph& graph, std::set<std::string>& names) {
  for (const GraphInput& input : graph.inputs) names.insert(input.name);
  for (const StoredTensor& tensor : graph.initializers) names.insert(tensor.name);
  for (const GraphNode& node : graph.nodes) {
    names.insert(node.outputs.begin(), node.outputs.end());
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* inner = std::get_if<Graph>(&attribute)) collect_names(*inner, names);
    }
  }
}

}  // namespace

void add_seed_input(Graph& graph) {
  constexpr int64_t kInt64 = 7;
  std::set<std::string> names;
  collect_names(graph, names);
  std::string seed = "seed";
  while (names.contains(seed)) seed += '_';
  int64_t streams = 0;
  pass_seed(graph, seed, streams);
  if (streams > 0) graph.inputs.push_back({.name = seed, .type = kInt64, .shape = std::vector<Dimension>()});
}

Mappers random_mappers() {
  return {
      {"RandomNormal", normal},       {"RandomNormalLike", normal}, {"RandomUniform", uniform},
      {"RandomUniformLike", uniform}, {"Bernoulli", bernoulli},
  };
}

}  // namespace tdsl::onnx
