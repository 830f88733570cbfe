// ONNX Runtime's own operators for attention and embeddings.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// Each is `[batch, heads, length, width]`.
struct Heads {
  Term q;
  Term k;
  Term v;
};

Term plus(const Term& x, const Term& addend) { return addend.is_none() ? x : x.is_none() ? addend : x + addend; }

/// 0 stands for the usual scale.
Term stated_scale(Node& node) { return node.real("scale", 0) == 0 ? Term() : node.term<double>("scale"); }

/// What a mask adds to the scores. A vector holds lengths, and perhaps then starts; more axes hold 1 for a key to keep.
Term mask_penalty(Node& node, const Term& mask, const Heads& heads) {
  const double penalty = node.real("mask_filter_value", -10000);
  if (mask.is_none()) return {};
  Builder& b = node.builder();
  const Term batch = heads.q.extent(0);
  Term keeps;
  if (mask.rank() == 1) {
    const Term bounds = node.cast(i64, b.require(mask, mask.extent(0) == batch || mask.extent(0) == 2 * batch,
                                                 "a mask of one axis must hold lengths, or ends and then starts"));
    keeps = b.compute({batch, 1, 1, heads.k.extent(2)}, [&](const Terms& i) {
      if (provably(mask.extent(0).value() == batch.value())) return i[3] < bounds(i[0]);
      return i[3] < bounds(i[0]) && (mask.extent(0) == batch || i[3] >= bounds(batch + i[0]));
    });
  } else {
    if (mask.rank() > 3) refuse("a mask of {} axes is not supported", mask.rank());
    keeps = node.call("unsqueeze", {mask, mask.rank() == 2 ? Ints{1, 2} : Ints{1}}) > 0;
  }
  return b.select(keeps, node.cast(heads.q.dtype(), 0), penalty);
}

/// The result, and the keys and values after those of the past.
Heads attend(Node& node, Heads heads, const Term& past_keys, const Term& past_values, const Term& mask,
             const Term& bias) {
  node.expect("do_rotary", 0);
  node.expect("past_present_share_buffer", 0);
  if (!past_keys.is_none()) {
    heads.k = node.call("concat", {{past_keys, heads.k}, 2});
    heads.v = node.call("concat", {{past_values, heads.v}, 2});
  }
  const Options options = {{"mask", plus(mask_penalty(node, mask, heads), bias)},
                           {"scale", stated_scale(node)},
                           {"causal", node.flag("unidirectional")},
                           {"past", past_keys.is_none() ? Term() : past_keys.extent(2)}};
  return {merge_heads(node, node.call("attention", {heads.q, heads.k, heads.v}, options)), heads.k, heads.v};
}

/// Attention whose queries, keys and values lie side by side in `all`. Its past and present are one tensor each.
Terms projected_attention(Node& node, const Term& all, const Term& mask, const Term& past, const Term& bias) {
  const Term sizes = node.term<Ints>("qkv_hidden_sizes");
  Terms parts = node.call("split", {all, sizes.is_none() ? Term(3) : Term(), -1, sizes}).items();
  if (parts.size() != 3) refuse("'qkv_hidden_sizes' must have 3 members");
  for (Term& part : parts) part = split_heads(node, part, node.get<int64_t>("num_heads"));
  const Heads results = attend(node, {parts[0], parts[1], parts[2]}, past.is_none() ? past : past(0),
                               past.is_none() ? past : past(1), mask, bias);
  if (!node.wants(1)) return {results.q};
  return {results.q, node.call("stack", {{results.k, results.v}})};
}

Terms attention(Node& node) {
  const Term all = plus(node.call("matmul", {node[0], node[1]}), node.optional(2));
  return projected_attention(node, all, node.optional(3), node.optional(4), node.optional(5));
}

Terms quantized_attention(Node& node) {
  const Term sums = node.call("integer_matmul", {node[0], node[1], node.optional(6), node.optional(7)});
  const Term all = node.cast(f32, sums) * (node.cast(f32, node[3]) * node.cast(f32, node[4])) + node.cast(f32, node[2]);
  const Terms results = projected_attention(node, all, node.optional(5), node.cast(f32, node.optional(8)), {});
  return narrowed(node.builder(), results, node[2].dtype());
}

Terms multi_head_attention(Node& node) {
  const auto count = node.get<int64_t>("num_heads");
  const Term all = node.builder().slice();
  // A tensor of five axes holds several of the three.
  const auto member = [&](size_t input, int which) {
    return node.call("flatten", {node[input](all, all, all, which), 2});
  };
  Terms parts = node[0].rank() == 5   ? Terms{member(0, 0), member(0, 1), member(0, 2)}
                : node[1].rank() == 5 ? Terms{node[0], member(1, 0), member(1, 1)}
                                      : Terms{node[0], node[1], node[2]};
  for (size_t n = 0; n < parts.size(); ++n) {
    if (parts[n].rank() == 4) continue;
    const Term first = node[0].rank() == 5 ? member(0, 0).extent(2) * n : node[0].extent(2) * n;
    if (node.has(3)) parts[n] = parts[n] + node[3](node.builder().slice(first, first + parts[n].extent(2)));
    parts[n] = split_heads(node, parts[n], count);
  }
  const Heads results = attend(node, {parts[0], parts[1], parts[2]}, node.optional(6), node.has(6) ? node[7] : Term(),
                               node.optional(4), node.optional(5));
  return {results.q, results.k, results.v};
}

/// `x` turned by the rows of the tables at `cosines` and the next input, for `positions` of `[batch, length]`.
Term rotated(Node& node, const Term& x, const Term& positions, size_t cosines, bool interleaved) {
  const auto table = [&](size_t input) {
    return node.call("unsqueeze", {node.call("take", {node[input], positions, 0}), 1});
  };
  return node.call("rotary_embedding", {x, table(cosines), table(cosines + 1), interleaved});
}

/// Positions that count on from `starts`, which is one number or has one for each batch member.
Term counted_from(Node& node, const Term& starts, const Term& length) {
  return node.call("reshape", {node.cast(i64, starts), {-1, 1}}) + node.call("arange", {length});
}

Term rotary_embedding(Node& node) {
  node.expect("is_packed_batching", 0);
  node.ignore({"rotary_embedding_dim"});
  if (node.real("scale", 1) != 1) refuse("a 'scale' is not supported");
  const int64_t stated = node.integer("num_heads", 0);
  const bool is_flat = node[0].rank() == 3;
  const Term x =
      !is_flat ? node[0]
               : split_heads(node, node[0], stated > 0 ? Term(stated) : node[0].extent(2) / (2 * node[2].extent(1)));
  const bool is_offset = node[1].rank() < 2 || known_size(node[1]) == 1;
  const Term y = rotated(node, x, is_offset ? counted_from(node, sole(node[1]), x.extent(2)) : node[1], 2,
                         node.flag("interleaved"));
  return is_flat ? merge_heads(node, y) : y;
}

Terms group_query_attention(Node& node) {
  for (const char* attribute : {"qk_output", "sliding_window_cache"}) node.expect(attribute, 0);
  if (node.integer("smooth_softmax", 0) == 1) refuse("'smooth_softmax' is not supported");
  Builder& b = node.builder();
  const auto count = node.get<int64_t>("num_heads");
  const auto shared = node.get<int64_t>("kv_num_heads");
  Terms parts = node.has(1) ? Terms{split_heads(node, node[0], count), split_heads(node, node[1], shared),
                                    split_heads(node, node[2], shared)}
                            : node.call("split", {split_heads(node, node[0], Term(count) + Term(shared) * 2)},
                                        {{"axis", 1}, {"sizes", {count, shared, shared}}})
                                  .items();
  const Term length = parts[0].extent(2);
  const Term total = node.is_literal(6) ? sole(node.plain(6)) : node.cast(i64, sole(node[6]));
  const Term lengths = node.cast(i64, node.call("flatten", {node[5]})) + 1;
  // A first prompt has no past, however much of it is padding.
  const Term pasts = b.select(total == length, 0, lengths - length);
  const bool interleaved = node.flag("rotary_interleaved");
  const Term given = node.optional(9);
  for (size_t n = 0; n < 2 && node.flag("do_rotary"); ++n)
    parts[n] = rotated(node, parts[n], given.is_none() ? counted_from(node, pasts, length) : given, 7, interleaved);
  for (const size_t table : {7, 8}) node.optional(table);

  // The past may be a buffer of full size, which the present then keeps. Unless the two are one, its rest is cleared.
  const bool is_shared = node.flag("past_present_share_buffer");
  const auto cached = [&](const Term& fresh, const Term& past) {
    if (past.is_none()) return fresh;
    const Terms shape = replaced(fresh.shape(), 2, node.call("max", {total, past.extent(2)}));
    if (is_shared) {
      const Term room =
          b.compute(shape, [&](const Terms& i) { return b.select(i[2] < past.extent(2), past.at(i), 0); });
      return node.call("update_cache", {room, fresh, pasts});
    }
    return b.compute(shape, [&](const Terms& i) {
      const Term step = i[2] - pasts(i[0]);
      return b.select(step < 0, past.at(i), b.select(step < length, fresh.at(replaced(i, 2, step)), 0));
    });
  };
  const Term k = cached(parts[1], node.optional(3));
  const Term v = cached(parts[2], node.optional(4));
  const Term bias =
      node.has(10) ? node.call("pad", {node[10]}, {{"after", k.extent(2) - node[10].extent(3)}, {"axes", 3}}) : Term();
  const int64_t window = node.integer("local_window_size", -1);
  const Options options = {{"mask", bias},
                           {"scale", stated_scale(node)},
                           {"causal", node.flag("causal", true)},
                           {"past", pasts},
                           {"lengths", lengths},
                           {"cap", node.term<double>("softcap")},
                           {"behind", window > 0 ? Term(window - 1) : Term()}};
  return {merge_heads(node, node.call("attention", {parts[0], k, v}, options)), k, v};
}

/// `table` gives the weights at an input, or the rows of them at some indices.
Terms embed(Node& node, FunctionRef<Term(size_t, const Term&)> table, const Term& given_positions) {
  node.ignore({"mask_index_type"});
  const Term ids = node[0];
  Term sum =
      table(2, ids) + table(3, given_positions.is_none() ? node.call("arange", {ids.extent(1)}) : given_positions);
  if (node.has(1)) sum = sum + table(4, node[1]);
  const Term lengths =
      node.has(7) ? node.call("sum", {node[7] == 1, 1}) : node.call("zeros", {Terms(1, ids.extent(0))});
  return {node.call("layer_norm", {sum, table(5, {}), table(6, {}), node.real("epsilon", 1e-12)}),
          node.cast(i32, lengths), sum};
}

Term rows_of(Node& node, size_t input, const Term& indices) {
  return indices.is_none() ? node[input] : node.call("take", {node[input], indices, 0});
}

Terms embed_floats(Node& node) {
  const auto table = [&](size_t input, const Term& indices) {
    return widened(node.builder(), rows_of(node, input, indices));
  };
  return narrowed(node.builder(), embed(node, table, node.optional(8)), node[2].dtype());
}

Terms embed_quantized(Node& node) {
  const auto table = [&](size_t input, const Term& indices) {
    return node.call("dequantize", {rows_of(node, input, indices), node[input + 6], node[input + 11]});
  };
  return embed(node, table, {});
}

}  // namespace

Mappers transformer_mappers() {
  return {
      in_f32({"com.microsoft.Attention", attention}),
      {"com.microsoft.QAttention", quantized_attention},
      in_f32({"com.microsoft.MultiHeadAttention", multi_head_attention}),
      in_f32({"com.microsoft.GroupQueryAttention", group_query_attention}),
      {"com.microsoft.RotaryEmbedding", rotary_embedding},
      {"com.microsoft.EmbedLayerNormalization", embed_floats},
      {"com.microsoft.QEmbedLayerNormalization", embed_quantized},
  };
}

}  // namespace tdsl::onnx
