// Reductions, running totals and losses.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

Term reduce(Node& node, const char* name, const Term& x) {
  Term axes = node.list("axes", node.source().type == "ReduceSum" ? 13 : 18, 1);
  const bool keeps_all = node.flag("noop_with_empty_axes");
  if (axes.is_none() || known_size(axes) == 0) axes = keeps_all ? Term(Terms{}) : Term();
  return node.cast(x.dtype(), node.call(name, {x}, {{"axis", axes}, {"keepdims", node.flag("keepdims", true)}}));
}

auto reduction(const char* name) {
  return [name](Node& node) { return reduce(node, name, node[0]); };
}

/// ONNX gives integers these too, truncated.
Term as_float(Node& node) { return is_float(node[0].dtype()) ? node[0] : node.cast(f64, node[0]); }

auto float_reduction(const char* name) {
  return [name](Node& node) { return node.cast(node[0].dtype(), reduce(node, name, as_float(node))); };
}

/// The product of a shape is written as a formula in its dimensions.
Term reduce_product(Node& node) {
  Term general = reduce(node, "prod", node[0]);
  const bool is_shape = node.is_literal(0) && node[0].rank() == 1 && is_integer(node[0].dtype());
  if (!is_shape || known_size(general) != 1 || general.value().is_constant()) return general;
  const Terms extents = node.plain(0).items();
  const Term count = product(extents, 0, static_cast<int>(extents.size()));
  node.scope().learn(count);
  return node.cast(node[0].dtype(), general.rank() == 1 ? Term(Terms{count}) : count);
}

auto winner(const char* name) {
  return [name](Node& node) {
    return node.call(name,
                     {node[0], node.integer("axis", 0), node.flag("keepdims", true), node.flag("select_last_index")});
  };
}

auto running(const char* name) {
  return [name](Node& node) {
    const Term axis = node.is_literal(1) ? node.plain(1) : node[1];
    return node.cast(node[0].dtype(), node.call(name, {node[0], axis, node.flag("exclusive"), node.flag("reverse")}));
  };
}

Term likelihood_loss(Node& node, const Term& log_probabilities) {
  return node.call("nll_loss", {log_probabilities, node[1], node.optional(2), node.term<int64_t>("ignore_index"),
                                node.term<std::string>("reduction")});
}

Terms cross_entropy(Node& node) {
  const Term log_probabilities = node.call("log_softmax", {node[0], 1});
  return {likelihood_loss(node, log_probabilities), log_probabilities};
}

}  // namespace

Mappers reduction_mappers() {
  return {
      {"ReduceSum", reduction("sum")},
      {"ReduceProd", reduce_product},
      {"ReduceMax", reduction("max")},
      {"ReduceMin", reduction("min")},
      {"ReduceMean", float_reduction("mean")},
      {"ReduceL2", float_reduction("norm")},
      {"ReduceLogSumExp", float_reduction("logsumexp")},
      {"ReduceL1", [](Node& node) { return reduce(node, "sum", node.call("abs", {node[0]})); }},
      in_f32({"ReduceSumSquare", [](Node& node) { return reduce(node, "sum", node.call("square", {node[0]})); }}),
      in_f32({"ReduceLogSum",
              [](Node& node) {
                return node.cast(node[0].dtype(), node.call("log", {reduce(node, "sum", as_float(node))}));
              }}),
      {"ArgMax", winner("argmax")},
      {"ArgMin", winner("argmin")},
      {"CumSum", running("cumsum")},
      {"CumProd", running("cumprod")},
      {"LogCumSumExp", [](Node& node) { return node.call("logcumsumexp", {node[0], node.integer("axis", 0)}); }},
      {"NegativeLogLikelihoodLoss", [](Node& node) { return likelihood_loss(node, node[0]); }},
      in_f32({"SoftmaxCrossEntropyLoss", cross_entropy}),
  };
}

}  // namespace tdsl::onnx
