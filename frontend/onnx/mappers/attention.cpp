// Attention and rotary embeddings.
#include <cmath>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// [batch, length, heads * width] as [batch, heads, length, width], which a tensor of rank 4 already is.
Term split_heads(Node& node, const Term& x, std::string_view attribute) {
  node.ignore({attribute});
  if (x.rank() != 3) return x;
  const auto heads = node.get<int64_t>(attribute);
  return node.call("transpose", {node.call("reshape", {x, {x.extent(0), x.extent(1), heads, -1}}), {0, 2, 1, 3}});
}

/// The inverse, if the node's first input had rank 3.
Term merge_heads(Node& node, const Term& x) {
  return node[0].rank() == 3 ? node.call("flatten", {node.call("transpose", {x, {0, 2, 1, 3}}), 2}) : x;
}

/// A mask may stop short of the last keys, which are then hidden.
Term full_mask(Node& node, const Term& keys) {
  Term mask = node.optional(3);
  if (mask.is_none() || mask.rank() == 0 || provably(mask.extent(-1).value() == keys.value())) return mask;
  if (node.version() < 24 && !provably(mask.extent(-1).value() > 1 && mask.extent(-1).value() < keys.value()))
    return mask;
  const Term hidden = mask.dtype() == boolean ? Term(false) : Term(-HUGE_VAL);
  return node.call("pad", {mask}, {{"after", keys - mask.extent(-1)}, {"value", hidden}, {"axes", -1}});
}

Terms attention(Node& node) {
  const auto with_past = [&](size_t input, size_t past) {
    const Term x = split_heads(node, node[input], "kv_num_heads");
    return node.has(past) ? node.call("concat", {{node[past], x}, 2}) : x;
  };
  const Term q = split_heads(node, node[0], "q_num_heads");
  const Term k = with_past(1, 4);
  const Term v = with_past(2, 5);
  const Term scale = node.term<double>("scale");
  Term mask = full_mask(node, k.extent(2));
  if (!mask.is_none() && mask.dtype() != boolean) mask = node.cast(q.dtype(), mask);
  const Options options = {{"mask", mask},
                           {"scale", scale},
                           {"causal", node.flag("is_causal")},
                           {"past", node.has(4) ? node[4].extent(2) : Term()},
                           {"lengths", node.optional(6)}};
  const double cap = node.real("softcap", 0);
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  const bool wants_doubles =
      node.has("softmax_precision") && element_type(node.get<int64_t>("softmax_precision")) == f64;
  if (cap == 0 && !node.wants(3) && !wants_doubles) {
    return {merge_heads(node, node.call("attention", {q, k, node.cast(q.dtype(), v)}, options)), k, v};
  }

  Terms stages = {node.call("attention_scores", {q, k}, {{"scale", scale}}),
                  node.call("attention_scores", {q, k}, options)};
  stages.push_back(cap == 0 ? stages[1] : node.call("tanh", {stages[1] / cap}) * cap);
  stages.push_back(node.cast(q.dtype(), node.call("softmax", {node.cast(wants_doubles ? f64 : q.dtype(), stages[2])})));
  if (shown < 0 || shown >= std::ssize(stages)) refuse("'qk_matmul_output_mode' is {}", shown);
  const Term shared = node.call("repeat", {node.cast(q.dtype(), v), q.extent(1) / v.extent(1), 1});
  return {merge_heads(node, node.call("matmul", {stages[3], shared})), k, v, stages[shown]};
}

Term rotary_embedding(Node& node) {
  const Term x = split_heads(node, node[0], "num_heads");
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  const Term pairs = (stated == 0 ? x.extent(-1) : Term(stated)) / 2;
  const auto table = [&](size_t input) {
    const Term angles = node.has(3) ? node.call("take", {node[input], node[3], 0}) : node[input];
    const Term checked =
        node.builder().require(angles, angles.extent(-1) == pairs, "a cache must be half as wide as what it rotates");
    return node.call("unsqueeze", {checked, 1});
  };
  return merge_heads(node, node.call("rotary_embedding", {x, table(1), table(2), node.flag("interleaved")}));
}

}  // namespace

Mappers attention_mappers() { return {{"Attention", attention}, {"RotaryEmbedding", rotary_embedding}}; }

}  // namespace tdsl::onnx
