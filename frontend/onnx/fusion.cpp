#include "frontend/onnx/fusion.h"

#include <unordered_map>

namespace tdsl::onnx {
namespace {

class Producers {
 public:
  explicit Producers(const Graph& graph) {
    for (const StoredTensor& tensor : graph.initializers) stored_.emplace(tensor.name, &tensor);
    for (const GraphNode& node : graph.nodes) {
      if (node.outputs.size() != 1) continue;
      nodes_.emplace(node.outputs[0], &node);
      if (node.type == "Constant") stored_.emplace(node.outputs[0], attribute<StoredTensor>(node, "value"));
    }
  }

  /// The node that makes an input of `user`, if that has this type.
  const GraphNode* of(const GraphNode* user, size_t input, std::string_view type) const {
    const auto found = user != nullptr && input < user->inputs.size() ? nodes_.find(user->inputs[input]) : nodes_.end();
    return found != nodes_.end() && found->second->type == type ? found->second : nullptr;
  }

  /// Of a reduction along one known axis, which it keeps.
  std::optional<int64_t> axis_of(const GraphNode* reduction) const {
    if (reduction == nullptr || reduction->inputs.empty()) return {};
    if (const auto* keeps = attribute<int64_t>(*reduction, "keepdims"); keeps != nullptr && *keeps == 0) return {};
    if (const auto* axes = attribute<Ints>(*reduction, "axes"))
      return axes->size() == 1 ? std::optional(axes->front()) : std::nullopt;
    const auto found = reduction->inputs.size() == 2 ? stored_.find(reduction->inputs[1]) : stored_.end();
    if (found == stored_.end() || found->second == nullptr) return {};
    const Array axes = found->second->load();
    return axes.size() == 1 && axes.dtype() == i64 ? std::optional(axes.as_int(0)) : std::nullopt;
  }

 private:
  template <class Kind>
  static const Kind* attribute(const GraphNode& node, std::string_view name) {
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() ? nullptr : std::get_if<Kind>(&found->second);
  }

  std::unordered_map<std::string, const GraphNode*> nodes_;
  std::unordered_map<std::string, const StoredTensor*> stored_;
};

/// `s - log(sum(exp(s)))`, where `s = x - max(x)`. Spelt out, it rounds the logarithm of a probability near 1 to 0.
std::optional<GraphNode> as_log_softmax(const GraphNode& node, const Producers& producers) {
  const GraphNode* shifted = node.type == "Sub" && node.inputs.size() == 2 ? producers.of(&node, 0, "Sub") : nullptr;
  const GraphNode* greatest = producers.of(shifted, 1, "ReduceMax");
  const GraphNode* total = producers.of(producers.of(&node, 1, "Log"), 0, "ReduceSum");
  if (greatest == nullptr || producers.of(producers.of(total, 0, "Exp"), 0, "Sub") != shifted) return {};
  const std::optional<int64_t> axis = producers.axis_of(total);
  if (!axis || producers.axis_of(greatest) != axis || greatest->inputs[0] != shifted->inputs[0]) return {};
  return GraphNode{.name = node.name,
                   .type = "LogSoftmax",
                   .version = 13,
                   .inputs = {shifted->inputs[0]},
                   .outputs = node.outputs,
                   .attributes = {{"axis", *axis}}};
}

}  // namespace

void fuse_nodes(Graph& graph) {
  const Producers producers(graph);
  for (GraphNode& node : graph.nodes) {
    if (std::optional<GraphNode> fused = as_log_softmax(node, producers)) node = *std::move(fused);
    for (auto& [name, attribute] : node.attributes) {
      if (auto* inner = std::get_if<Graph>(&attribute)) fuse_nodes(*inner);
    }
  }
}

}  // namespace tdsl::onnx
