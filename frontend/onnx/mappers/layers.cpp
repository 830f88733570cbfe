// Matrix products, softmax and normalisations.
#include <numeric>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

Term scaled(const Term& x, double factor) { return factor == 1 ? x : factor * x; }

/// Each row by the matrices that its indices choose.
Term grouped_product(Node& node) {
  const Term x = node[0];
  const Term groups = node[2];
  const bool is_transposed = node.flag("transB");
  if (x.rank() != 2 || node[1].rank() != 3 || groups.rank() != 2) throw Error("its inputs must have ranks 2, 3 and 2");
  Builder& builder = node.builder();
  const Term w =
      builder.require(node[1], node[1].extent(is_transposed ? 2 : 1) == x.extent(1) && groups.extent(0) == x.extent(0),
                      "the extents of a GroupedMatMul's inputs differ");
  const Term bias = node.optional(3);
  return builder.compute({x.extent(0), groups.extent(1), w.extent(is_transposed ? 1 : 2)}, [&](const Terms& i) {
    const Term group = groups(i[0], i[1]);
    const Term total = builder.reduce("sum", Terms(1, x.extent(1)), [&](const Terms& k) {
      return x(i[0], k[0]) * (is_transposed ? w(group, i[2], k[0]) : w(group, k[0], i[2]));
    });
    return bias.is_none() ? total : total + bias(group, i[2]);
  });
}

Term matmul(Node& node) {
  Broadcasting& broadcasting = node.scope().broadcasting();
  const Term a = broadcasting.stretched(node.builder(), node[0], node[1], 2);
  return node.call("matmul", {a, broadcasting.stretched(node.builder(), node[1], a, 2)});
}

Term gemm(Node& node) {
  if (node[1].rank() != 2 || (node.version() < 29 && node[0].rank() != 2))
    throw Error("its first two inputs must be matrices");
  const Term product =
      node.call("matmul", {node[0], node[1], node.flag("transA") && node[0].rank() > 1, node.flag("transB")});
  const Term result = scaled(product, node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  const Term addend = node.optional(2);
  return addend.is_none() || beta == 0 ? result : result + scaled(addend, beta);
}

/// Before opset 13 these work on the input as a matrix whose rows start at the axis.
auto along_rows(const char* name) {
  return [name](Node& node) {
    const Term x = node[0];
    if (node.version() >= 13) return node.call(name, {x, node.integer("axis", -1)});
    const int first = node.axis(1, x.rank());
    if (first == x.rank() - 1) return node.call(name, {x});
    return node.call("reshape", {node.call(name, {node.call("flatten", {x, first})}), x.shape()});
  };
}

Term epsilon(Node& node) { return node.term<double>("epsilon"); }

Ints axes_between(int first, int last) {
  Ints axes(last - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Terms batch_norm(Node& node) {
  if (node.version() < 7 && !node.flag("is_test")) refuse("training is not supported before opset 14");
  const Term x = node[0];
  const double momentum = node.real("momentum", 0.9);
  if (!node.flag("spatial", true)) {
    // Each cell has statistics of its own.
    Terms flat = {node.call("flatten", {x, 1})};
    for (const Term& parameter : node.inputs(1)) flat.push_back(node.call("flatten", {parameter}));
    return {node.call("reshape", {node.call("batch_norm", flat, {{"eps", epsilon(node)}}), x.shape()})};
  }
  if (!node.flag("training_mode"))
    return {node.call("batch_norm", {x, node[1], node[2], node[3], node[4], epsilon(node)})};

  Ints others = axes_between(0, x.rank());
  std::erase(others, 1);
  const Term mean = node.call("mean", {widened(node.builder(), x), others});
  const Term variance = node.call("var", {widened(node.builder(), x), others});
  const auto running = [&](const Term& old, const Term& seen) {
    const Term wide = widened(node.builder(), old);
    return node.cast(old.dtype(), wide * momentum + node.cast(wide.dtype(), seen) * (1 - momentum));
  };
  return {node.call("batch_norm", {x, node[1], node[2], mean, variance, epsilon(node)}), running(node[3], mean),
          running(node[4], variance)};
}

/// The input in the type that statistics are to be kept in, if that is wider than the operators' own choice.
Term stashed(Node& node) {
  return element_type(node.integer("stash_type", 1)) == f64 ? node.cast(f64, node[0]) : node[0];
}

Terms layer_norm(Node& node) {
  const Term x = stashed(node);
  const Term y = node.call("layer_norm", {x, node.cast(x.dtype(), node[1]), node.cast(x.dtype(), node.optional(2)),
                                          epsilon(node), node.integer("axis", -1)});
  Terms results = {node.cast(node[0].dtype(), y)};
  if (!node.wants(1) && !node.wants(2)) return results;
  const DType stash = element_type(node.integer("stash_type", 1));
  const Term wide = node.cast(is_half(stash) ? f32 : stash, x);
  const Ints axes = axes_between(node.axis(-1, x.rank()), x.rank());
  results.push_back(node.cast(stash, node.call("mean", {wide, axes, true})));
  results.push_back(
      node.cast(stash, node.call("rsqrt", {node.call("var", {wide, axes, true}) + node.real("epsilon", 1e-5)})));
  return results;
}

Term rms_norm(Node& node) {
  const Term x = node[0].dtype() == node[1].dtype() ? stashed(node) : widened(node.builder(), stashed(node));
  return node.cast(node[1].dtype(),
                   node.call("rms_norm", {x, node.cast(x.dtype(), node[1]), epsilon(node), node.integer("axis", -1)}));
}

Term group_norm(Node& node) {
  const Term x = stashed(node);
  const auto groups = node.get<int64_t>("num_groups");
  const auto parameter = [&](size_t input) {
    const Term given = node.cast(x.dtype(), node[input]);
    // Before opset 21 there is one for each group.
    return node.version() >= 21 ? given : node.call("repeat", {given, x.extent(1) / groups, 0});
  };
  return node.cast(node[0].dtype(), node.call("group_norm", {x, groups, parameter(1), parameter(2), epsilon(node)}));
}

Term mean_variance_norm(Node& node) {
  const Term x = node[0];
  Ints axes = node.get("axes", Ints{0, 2, 3});
  if (axes.empty()) axes = axes_between(0, x.rank());
  return (x - node.call("mean", {x, axes, true})) /
         (node.call("sqrt", {node.call("var", {x, axes, true})}) + node.real("epsilon", 1e-9));
}

Term local_response_norm(Node& node) {
  return node.call("local_response_norm", {node[0], node.get<int64_t>("size"), node.term<double>("alpha"),
                                           node.term<double>("beta"), node.term<double>("bias")});
}

/// Normalises the sum of an input, a residual and a bias, which is also its fourth output.
Terms skip_norm(Node& node, bool centred) {
  if (node.wants(1) || node.wants(2)) refuse("its statistics are only for training");
  const size_t bias = centred ? 4 : 3;
  const Term sum = node.has(bias) ? node[0] + node[1] + node[bias] : node[0] + node[1];
  const Options options = {{"eps", node.real("epsilon", 1e-12)}};
  return {centred ? node.call("layer_norm", {sum, node[2], node.optional(3)}, options)
                  : node.call("rms_norm", {sum, node[2]}, options),
          {},
          {},
          sum};
}

}  // namespace

Mappers layer_mappers() {
  return {
      {"MatMul", matmul},
      in_f32({"Gemm", gemm}),
      in_f32({"GroupedMatMul", grouped_product}),
      {"Einsum",
       [](Node& node) { return node.call("einsum", {node.get<std::string>("equation"), Term(node.inputs())}); }},
      {"Det", [](Node& node) { return node.call("det", {node[0]}); }},
      {"Softmax", along_rows("softmax")},
      {"LogSoftmax", along_rows("log_softmax")},
      {"Hardmax", along_rows("hardmax")},
      {"BatchNormalization", batch_norm},
      {"LayerNormalization", layer_norm},
      {"RMSNormalization", rms_norm},
      {"GroupNormalization", group_norm},
      {"InstanceNormalization",
       [](Node& node) { return node.call("instance_norm", {node[0], node[1], node[2], epsilon(node)}); }},
      {"LpNormalization",
       [](Node& node) { return node.call("normalize", {node[0], node.integer("p", 2), node.integer("axis", -1)}); }},
      in_f32({"MeanVarianceNormalization", mean_variance_norm}),
      {"LRN", local_response_norm},
      // ONNX Runtime's optimiser writes these.
      {"SimplifiedLayerNormalization", rms_norm},
      in_f32({"com.microsoft.SkipLayerNormalization", [](Node& node) { return skip_norm(node, true); }}),
      in_f32({"com.microsoft.SkipSimplifiedLayerNormalization", [](Node& node) { return skip_norm(node, false); }}),
  };
}

}  // namespace tdsl::onnx
