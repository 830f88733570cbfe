// Attention and rotary embeddings.
#include <cmath>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// An input by heads, which one of rank 4 already is.
Term by_heads(Node& node, const Term& x, std::string_view attribute) {
  node.ignore({attribute});
  return x.rank() == 3 ? split_heads(node, x, node.get<int64_t>(attribute)) : x;
}

/// A result in the form of the node's first input.
Term as_given(Node& node, const Term& x) { return node[0].rank() == 3 ? merge_heads(node, x) : x; }

/// A mask may stop short of the last keys, which are then hidden.
Term full_mask(Node& node, const Term& keys) {
  Term mask = node.optional(3);
  if (mask.is_none() || mask.rank() == 0 || provably(mask.extent(-1).value() == keys.value())) return mask;
  if (node.version() < 24 && !provably(mask.extent(-1).value() > 1 && mask.extent(-1).value() < keys.value()))
    return mask;
  const Term hidden = mask.dtype() == boolean ? Term(false) : Term(-HUGE_VAL);
  return node.call("pad", {mask}, {{"after", keys - mask.extent(-1)}, {"value", hidden}, {"axes", -1}});
}

/// A bound on a window of keys, where -1 is none.
Term window_size(Node& node, std::string_view attribute) {
  const int64_t size = node.integer(attribute, -1);
  return size == -1 ? Term() : Term(size);
}

/// The type that scores and weights are held in. It is never a half float.
DType softmax_type(Node& node) {
  const bool is_stated = node.has("softmax_precision") && element_type(node.get<int64_t>("softmax_precision")) == f64;
  return is_stated || node[0].dtype() == f64 ? f64 : f32;
}

/// Each query's sum of the values under its weights. Several heads of queries may share one of values.
Term weighted_values(Node& node, const Term& weights, const Term& v) {
  const Term shared = node.call("repeat", {node.cast(weights.dtype(), v), weights.extent(1) / v.extent(1), 1});
  return node.cast(node[0].dtype(), node.call("matmul", {weights, shared}));
}

Terms attention(Node& node) {
  const auto with_past = [&](size_t input, size_t past) {
    const Term x = by_heads(node, node[input], "kv_num_heads");
    return node.has(past) ? node.call("concat", {{node[past], x}, 2}) : x;
  };
  const Term q = by_heads(node, node[0], "q_num_heads");
  const Term k = with_past(1, 4);
  const Term v = with_past(2, 5);
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  const DType wide = softmax_type(node);
  const bool is_staged = node.wants(3) || (wide == f64 && q.dtype() != f64);
  const DType type = is_staged ? wide : q.dtype();
  Term mask = full_mask(node, k.extent(2));
  if (!mask.is_none() && mask.dtype() != boolean) mask = node.cast(type, mask);
  // With a cache of fixed size, the queries are the last of each member's keys.
  const Term past = node.has(4) ? node[4].extent(2) : node.has(6) ? node[6] - q.extent(2) : Term();
  const Options scaled = {{"scale", node.term<double>("scale")}};
  const Options capped = with(scaled, {{"cap", node.term<double>("softcap")}});
  const Options masked = with(capped, {{"mask", mask},
                                       {"causal", node.flag("is_causal")},
                                       {"past", past},
                                       {"lengths", node.optional(6)},
                                       {"behind", window_size(node, "left_window_size")},
                                       {"ahead", window_size(node, "right_window_size")}});
  if (!is_staged) return {as_given(node, node.call("attention", {q, k, node.cast(type, v)}, masked)), k, v};

  Terms stages;
  for (const Options& options : {scaled, capped, masked})
    stages.push_back(node.call("attention_scores", {node.cast(type, q), node.cast(type, k)}, options));
  stages.push_back(node.call("softmax", {stages.back()}, {{"masked", true}}));
  if (shown < 0 || shown >= std::ssize(stages)) refuse("'qk_matmul_output_mode' is {}", shown);
  return {as_given(node, weighted_values(node, stages.back(), v)), k, v, node.cast(q.dtype(), stages[shown])};
}

/// Attention whose scores and weights each pass through a subgraph.
Term flex_attention(Node& node) {
  const DType type = softmax_type(node);
  const DType stated = node.has("softmax_precision") ? element_type(node.get<int64_t>("softmax_precision")) : type;
  const auto modified = [&](std::string_view attribute, const Term& x) {
    if (!node.has(attribute)) return x;
    const Terms results = node.scope().call(node.get<Graph>(attribute), Terms(1, node.cast(stated, x)));
    if (results.size() != 1) refuse("its '{}' must give one tensor", attribute);
    return node.cast(type, results[0]);
  };
  const Term scores = node.call("attention_scores", {node.cast(type, node[0]), node.cast(type, node[1])},
                                {{"scale", node.term<double>("scale")}});
  return weighted_values(node, modified("prob_mod", node.call("softmax", {modified("score_mod", scores)})), node[2]);
}

Terms linear_attention(Node& node) {
  node.ignore({"chunk_size"});
  const std::string rule = node.choice(
      "update_rule", {{"gated_delta", "gated delta"}, {"gated", "gated"}, {"delta", "delta"}, {"linear", ""}});
  const auto key_heads = node.get<int64_t>("kv_num_heads");
  const int64_t heads = node.integer("v_num_heads", 0) == 0 ? key_heads : node.get<int64_t>("v_num_heads");
  const auto widened_heads = [&](size_t input, const char* attribute) {
    const Term x = by_heads(node, node[input], attribute);
    return heads == key_heads ? x : node.call("repeat", {x, Term(heads) / key_heads, 1});
  };
  const Term decay = rule.starts_with("gated") ? split_heads(node, node[4], heads) : Term();
  const Term beta = rule.ends_with("delta") ? split_heads(node, node[5], node[5].extent(-1)) : Term();
  const auto wide = [&](const Term& x) { return widened(node.builder(), x); };
  const Terms results =
      node.call("linear_attention", {wide(widened_heads(0, "q_num_heads")), wide(widened_heads(1, "kv_num_heads")),
                                     wide(split_heads(node, node[2], heads)), wide(node.optional(3)), wide(decay),
                                     wide(beta), node.real("scale", 0) == 0 ? Term() : node.term<double>("scale")})
          .items();
  const DType state_type = node[node.has(3) ? 3 : 0].dtype();
  return {node.cast(node[0].dtype(), merge_heads(node, results[0])), node.cast(state_type, results[1]),
          node.cast(state_type, node.call("moveaxis", {results[2], 0, 1}))};
}

Term rotary_embedding(Node& node) {
  const Term x = by_heads(node, node[0], "num_heads");
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  const Term pairs = (stated == 0 ? x.extent(-1) : Term(stated)) / 2;
  const auto table = [&](size_t input) {
    const Term angles = node.has(3) ? node.call("take", {node[input], node[3], 0}) : node[input];
    const Term checked =
        node.builder().require(angles, angles.extent(-1) == pairs, "a cache must be half as wide as what it rotates");
    return node.call("unsqueeze", {checked, 1});
  };
  return as_given(node, node.call("rotary_embedding", {x, table(1), table(2), node.flag("interleaved")}));
}

}  // namespace

Term split_heads(Node& node, const Term& x, const Term& heads) {
  return node.call("transpose",
                   {node.call("reshape", {x, {x.extent(0), x.extent(1), heads, x.extent(2) / heads}}), {0, 2, 1, 3}});
}

Term merge_heads(Node& node, const Term& x) {
  return node.call("flatten", {node.call("transpose", {x, {0, 2, 1, 3}}), 2});
}

Mappers attention_mappers() {
  return {
      {"Attention", attention},
      {"LinearAttention", linear_attention},
      {"RotaryEmbedding", rotary_embedding},
      {"ai.onnx.preview.FlexAttention", flex_attention},
  };
}

}  // namespace tdsl::onnx
