// Matrix products, normalisations and recurrent layers.
#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

Term times(const Term& x, double factor) { return factor == 1 ? x : x * factor; }

Term matmul(Node& node) {
  const Term x = node["X"];
  const Term y = node["Y"];
  const Term product = node.call("matmul", {x, y, node.flag("transpose_X|trans_x|transpose_x") && x.rank() > 1,
                                            node.flag("transpose_Y|trans_y|transpose_y") && y.rank() > 1});
  return times(product, node.real("alpha", 1));
}

/// The product of both as matrices, whose rows are their first `x_rows` and `y_rows` axes.
Term flat_product(Node& node, const Term& x, int64_t x_rows, const Term& y, int64_t y_rows) {
  const auto matrix = [&](const Term& tensor, int cut) {
    const Terms shape = tensor.shape();
    return tensor.rank() == 2 && cut == 1
               ? tensor
               : node.call("reshape", {tensor, {product(shape, 0, cut), product(shape, cut, tensor.rank())}});
  };
  const int x_cut = position_of(x_rows, x.rank());
  const int y_cut = position_of(y_rows, y.rank());
  const Term result = node.call("matmul", {matrix(x, x_cut), matrix(y, y_cut)});
  Terms shape = x.shape();
  shape.resize(x_cut);
  for (int a = y_cut; a < y.rank(); ++a) shape.push_back(y.extent(a));
  return x_cut == 1 && shape.size() == 2 ? result : node.call("reshape", {result, shape});
}

Term mul(Node& node) {
  return flat_product(node, node["X"], node.integer("x_num_col_dims", 1), node["Y"], node.integer("y_num_col_dims", 1));
}

Term fully_connected(Node& node) {
  if (node.flag("padding_weights")) refuse("padded weights are not supported");
  Term y = flat_product(node, node["Input"], node.integer("in_num_col_dims", 1), node["W"], 1);
  if (node.has("Bias")) y = y + node.call("flatten", {node["Bias"]});
  return choice(node, "activation_type", {"identity", "relu"}) == "relu" ? node.call("relu", {y}) : y;
}

Term linear(Node& node) {
  const Term y = node.call("matmul", {node["Input"], node["Weight"], false, node.flag("transpose_weight")});
  return y + node["Bias"];
}

Term addmm(Node& node) {
  const Term product = times(node.call("matmul", {node["X"], node["Y"]}), node.real("Alpha|alpha", 1));
  return product + times(node["Input"], node.real("Beta|beta", 1));
}

/// The stored statistics, unless the layer was made to use those of each batch.
Term batch_norm(Node& node) {
  node.ignore("MomentumTensor");
  const Term x = node["X"];
  const int channels = is_channels_last(node) || x.rank() == 1 ? x.rank() - 1 : 1;
  Term mean = node["Mean"];
  Term variance = node["Variance"];
  if (node.flag("trainable_statistics") && !node.flag("use_global_stats")) {
    Ints others;
    for (int a = 0; a < x.rank(); ++a) {
      if (a != channels) others.push_back(a);
    }
    mean = node.call("mean", {x, others});
    variance = node.call("var", {x, others});
  }
  const auto given_or = [&](const char* slot, int otherwise) {
    return node.has(slot) ? node[slot] : node.call("full", {mean.shape(), otherwise, mean.dtype()});
  };
  return node.call("batch_norm", {x, given_or("Scale", 1), given_or("Bias", 0), mean, variance},
                   {{"eps", node.real("epsilon", 1e-5)}, {"axis", channels}});
}

/// The gain and the bias are stored flat.
Term layer_norm(Node& node) {
  const Term x = node["X"];
  const int first = axis_of(node, "begin_norm_axis", 1, x.rank());
  const auto shaped = [&](const char* slot) {
    const Terms shape = x.shape();
    if (!node.has(slot) || first + 1 >= x.rank()) return node.optional(slot);
    return node.call("reshape", {node[slot], Terms(shape.begin() + first, shape.end())});
  };
  return node.call("layer_norm", {x, shaped("Scale"), shaped("Bias")},
                   {{"eps", node.real("epsilon", 1e-5)}, {"axis", first - x.rank()}});
}

Term group_norm(Node& node) {
  return with_channels_first(node, [&](const Term& x) {
    return node.call("group_norm", {x, node.integer("groups", 1), node.optional("Scale"), node.optional("Bias")},
                     {{"eps", node.real("epsilon", 1e-5)}});
  });
}

Term instance_norm(Node& node) {
  return node.call("instance_norm", {node["X"], node.optional("Scale"), node.optional("Bias")},
                   {{"eps", node.real("epsilon", 1e-5)}});
}

/// Its `alpha` multiplies the sum of the squares, not their mean.
Term local_response_norm(Node& node) {
  const int64_t size = node.integer("n", 5);
  return with_channels_first(node, [&](const Term& x) {
    return node.call("local_response_norm", {x, size, node.real("alpha", 1e-4) * static_cast<double>(size),
                                             node.real("beta", 0.75), node.real("k", 2)});
  });
}

Terms l2_normalize(Node& node) {
  const Term x = node["X"];
  const Term squares = node.call("sum", {x * x, node.integer("axis", 1), true});
  const Term norm = node.call("sqrt", {squares + node.real("epsilon", 1e-10)});
  return {x / norm, norm};
}

Term affine_channel(Node& node) {
  const Term x = node["X"];
  const Term scaled = x * along_channels(node, node["Scale"], x, is_channels_last(node));
  return scaled + along_channels(node, node["Bias"], x, is_channels_last(node));
}

auto along_axis(const char* name) {
  return [name](Node& node) {
    const Term x = node["X"];
    if (x.rank() > 0) return node.call(name, {x, node.integer("axis", -1)});
    return sole(node.call(name, {node.call("reshape", {x, Terms{1}})}));
  };
}

/// The list holds every layer's and direction's input and recurrent weights, and then their biases likewise.
Terms recurrent(Node& node) {
  node.ignore("DropoutState");
  const std::string mode = choice(node, "mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"});
  const int64_t layers = node.integer("num_layers", 1);
  const int64_t directions = node.flag("is_bidirec") ? 2 : 1;
  const Terms weights = node.inputs("WeightList");
  const Terms initial = node.inputs("PreState");
  if (layers < 1 || layers > std::ssize(weights) || std::ssize(weights) != 4 * layers * directions ||
      initial.size() != (mode == "LSTM" ? 2 : 1)) {
    refuse("its {} weights and {} states are not those of {} {} layers", weights.size(), initial.size(), layers, mode);
  }

  Options options = {{"lengths", node.optional("SequenceLength")},
                     {"direction", directions == 2 ? "bidirectional" : "forward"}};
  if (mode == "LSTM") options.push_back({"gates", "ifco"});
  if (mode == "GRU") options = with(options, {{"gates", "rzh"}, {"reset_after", true}});
  if (mode == "RNN_RELU") options.push_back({"activations", Terms(directions, "relu")});
  const char* name = mode == "LSTM" ? "lstm" : mode == "GRU" ? "gru" : "rnn";

  Term x = node["Input"];
  std::vector<Terms> finals(initial.size());
  for (int64_t first = 0; first < layers * directions; first += directions) {
    const auto stacked = [&](int64_t offset) {
      Terms parts;
      for (int64_t d = first; d < first + directions; ++d) parts.push_back(weights[offset + 2 * d]);
      return node.call("stack", {Term(parts)});
    };
    const int64_t biases = std::ssize(weights) / 2;
    Options own = with(options, {{"bias", node.call("concat", {{stacked(biases), stacked(biases + 1)}, 1})}});
    for (size_t s = 0; s < initial.size(); ++s) {
      own.push_back({s == 0 ? "h0" : "c0", initial[s](node.builder().slice(first, first + directions))});
    }
    const Terms results = node.call(name, {x, stacked(0), stacked(1)}, own).items();
    x = node.call("flatten", {node.call("transpose", {results[0], {0, 2, 1, 3}}), 2});
    for (size_t s = 0; s < finals.size(); ++s) finals[s].push_back(results[s + 1]);
  }
  Terms states;
  for (const Terms& parts : finals) states.push_back(node.call("concat", {Term(parts)}));
  return {x, Term(), node.builder().tuple(states)};
}

}  // namespace

Mappers layer_mappers() {
  return {
      in_f32({"matmul matmul_v2 bmm(X, Y)", matmul}),
      {"mul(X, Y)", mul},
      in_f32({"fc(Input, W, Bias)", fully_connected}),
      in_f32({"pd_op.linear_v2(Input, Weight, Bias)", linear}),
      in_f32({"addmm(Input, X, Y)", addmm}),
      in_f32({"dot(X, Y)",
              [](Node& node) { return node.cast(node["X"].dtype(), node.call("sum", {node["X"] * node["Y"], -1})); }}),
      {"einsum(Operands)",
       [](Node& node) { return node.call("einsum", {node.text("equation", ""), Term(node.inputs("Operands"))}); }},
      in_f32({"batch_norm sync_batch_norm(X, Mean, Variance, Scale, Bias) -> Y", batch_norm}),
      {"layer_norm(X, Scale, Bias) -> Y", layer_norm},
      {"group_norm(X, Scale, Bias) -> Y", group_norm},
      {"instance_norm(X, Scale, Bias) -> Y", instance_norm},
      {"lrn(X)", local_response_norm},
      in_f32({"norm(X) -> Out, Norm", l2_normalize}),
      in_f32({"affine_channel(X, Scale, Bias)", affine_channel}),
      {"softmax(X)", along_axis("softmax")},
      {"log_softmax(X)", along_axis("log_softmax")},
      {"rnn(Input, PreState, WeightList, SequenceLength, DropoutState) -> Out, DropoutState, State", recurrent},
  };
}

}  // namespace tdsl::paddle
