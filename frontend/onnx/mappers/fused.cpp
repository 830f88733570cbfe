// Products and convolutions that ONNX Runtime's optimiser has fused with their neighbours.
#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

constexpr std::pair<std::string_view, const char*> kActivations[] = {
    {"Clip", "clamp"},
    {"Elu", "elu"},
    {"HardSigmoid", "hard_sigmoid"},
    {"HardSwish", "hard_swish"},
    {"LeakyRelu", "leaky_relu"},
    {"Relu", "relu"},
    {"Selu", "selu"},
    {"Sigmoid", "sigmoid"},
    {"Softplus", "softplus"},
    {"Softsign", "softsign"},
    {"Tanh", "tanh"},
    {"ThresholdedRelu", "thresholded_relu"},
};

/// `operands` are the sums and the function's parameters.
Term activated(Node& node, const Terms& operands) {
  const std::string type = node.get<std::string>("activation", "");
  if (type.empty()) return operands[0];
  const auto* found = std::ranges::find(kActivations, type, &std::pair<std::string_view, const char*>::first);
  if (found == std::end(kActivations)) refuse("the activation '{}' is not supported", type);
  return node.call(found->second, operands);
}

Term fused_conv(Node& node) {
  Terms operands = as_if(node, "Conv");
  if (node.has(3)) operands[0] = operands[0] + node[3];
  for (const double parameter : node.get("activation_params", Reals())) operands.emplace_back(parameter);
  return activated(node, operands);
}

Term fused_gemm(Node& node) {
  Terms operands = as_if(node, "Gemm");
  if (node.has("activation_alpha") || node.has("activation_beta") || node.has("activation_gamma"))
    operands.push_back(node.term<double>("activation_alpha"));
  for (const char* second : {"activation_beta", "activation_gamma"}) {
    if (node.has(second)) operands.push_back(node.term<double>(second));
  }
  return activated(node, operands);
}

Term fused_matmul(Node& node) {
  const auto factor = [&](size_t input, std::string_view attribute) {
    return node.flag(attribute) ? node.call("moveaxis", {node[input], 0, -2}) : node[input];
  };
  const Term product = node.call(
      "matmul", {factor(0, "transBatchA"), factor(1, "transBatchB"), node.flag("transA"), node.flag("transB")});
  const double alpha = node.real("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

}  // namespace

Mappers fused_mappers() {
  return {
      in_f32({"com.microsoft.FusedConv", fused_conv}),
      in_f32({"com.microsoft.FusedGemm", fused_gemm}),
      in_f32({"com.microsoft.FusedMatMul", fused_matmul}),
      in_f32({"com.microsoft.TransposeMatMul", fused_matmul}),
  };
}

}  // namespace tdsl::onnx
