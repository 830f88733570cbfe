// RNN, GRU and LSTM.
#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

struct Activation {
  std::string_view type;
  const char* name;
  /// The defaults of the alpha and beta that it takes.
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
};

constexpr Activation kActivations[] = {
    {"relu", "relu"},
    {"tanh", "tanh"},
    {"sigmoid", "sigmoid"},
    {"softsign", "softsign"},
    {"softplus", "softplus"},
    {"elu", "elu", 1},
    {"leakyrelu", "leaky_relu", 0.01},
    {"thresholdedrelu", "thresholded_relu", 1},
    {"hardsigmoid", "hard_sigmoid", 0.2, 0.5},
    {"affine", "affine", 1, 0},
    {"scaledtanh", "scaled_tanh", 1, 1},
};

/// Alphas and betas are dealt out in order, to the functions that take them.
Term activations(Node& node, size_t count) {
  const Reals alphas = node.get("activation_alpha", Reals());
  const Reals betas = node.get("activation_beta", Reals());
  Names types = node.get("activations", Names());
  types.resize(std::min(types.size(), count));
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  Terms functions;
  for (std::string type : types) {
    for (char& c : type) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const auto* known = std::ranges::find(kActivations, type, &Activation::type);
    if (known == std::end(kActivations)) refuse("the activation '{}' is unknown", type);
    Terms spelling = {known->name};
    if (known->alpha) spelling.emplace_back(alpha != alphas.end() ? *alpha++ : *known->alpha);
    if (known->beta) spelling.emplace_back(beta != betas.end() ? *beta++ : *known->beta);
    functions.push_back(spelling.size() == 1 ? spelling[0] : Term(spelling));
  }
  return functions.empty() ? Term() : Term(functions);
}

/// The batch comes first in layout 1, and second in the operators.
Term time_first(Node& node, const Term& x) {
  return node.flag("layout") && !x.is_none() ? node.call("transpose", {x, {1, 0, 2}}) : x;
}

Terms layer(Node& node, const char* name, size_t functions, const Term& w, const Term& r, Options options) {
  if (node.has("hidden_size") && provably(r.extent(-1).value() != node.get<int64_t>("hidden_size"))) {
    refuse("'hidden_size' is not the size of its weights");
  }
  const std::string direction = node.get<std::string>("direction", "forward");
  options.insert(options.end(),
                 {{"bias", node.optional(3)},
                  {"lengths", node.optional(4)},
                  {"h0", time_first(node, node.optional(5))},
                  {"direction", direction},
                  {"activations", activations(node, direction == "bidirectional" ? 2 * functions : functions)},
                  {"clip", node.term<double>("clip")}});
  Terms results = node.call(name, {time_first(node, node[0]), w, r}, options).items();
  if (node.flag("layout")) results[0] = node.call("transpose", {results[0], {2, 0, 1, 3}});
  for (size_t i = 1; i < results.size(); ++i) results[i] = time_first(node, results[i]);
  return results;
}

Terms lstm(Node& node, const Term& w, const Term& r, bool quantized) {
  return layer(node, "lstm", 3, w, r,
               {{"c0", time_first(node, node.optional(6))},
                {"peepholes", node.optional(7)},
                {"coupled", node.flag("input_forget")},
                {"quantized", quantized}});
}

/// Its weights are transposed, and have a scale and a zero point for each direction, or for each row of each.
Terms quantized_lstm(Node& node) {
  const auto weights = [&](size_t input, size_t scale) {
    const auto by_row = [&](const Term& x) {
      return node.cast(f32, node.call("reshape", {x, {node[input].extent(0), -1, 1}}));
    };
    return (node.cast(f32, node.call("transpose", {node[input], {0, 2, 1}})) - by_row(node[scale + 1])) *
           by_row(node[scale]);
  };
  return lstm(node, weights(1, 8), weights(2, 10), true);
}

}  // namespace

Mappers recurrent_mappers() {
  return {
      {"RNN", [](Node& node) { return layer(node, "rnn", 1, node[1], node[2], {}); }},
      {"GRU",
       [](Node& node) {
         return layer(node, "gru", 2, node[1], node[2], {{"reset_after", node.flag("linear_before_reset")}});
       }},
      {"LSTM", [](Node& node) { return lstm(node, node[1], node[2], false); }},
      {"com.microsoft.DynamicQuantizeLSTM", quantized_lstm},
  };
}

}  // namespace tdsl::onnx
