// Quantised operators: ONNX's own, and those that ONNX Runtime's quantiser writes.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// A type that an attribute may give, where 0 gives none.
std::optional<DType> stated_type(Node& node, std::string_view attribute) {
  const int64_t code = node.integer(attribute, 0);
  return code == 0 ? std::nullopt : std::optional(element_type(code));
}

Term quantize_linear(Node& node) {
  node.ignore({"saturate"});
  const Term scale = node.cast(stated_type(node, "precision").value_or(node[1].dtype()), node[1]);
  const std::optional<DType> type = stated_type(node, "output_dtype");
  return node.call("quantize", {node[0], scale, node.optional(2), node.integer("axis", 1),
                                node.integer("block_size", 0), type ? Term(*type) : Term()});
}

Term dequantize_linear(Node& node) {
  const Term scale = node.cast(stated_type(node, "output_dtype").value_or(node[1].dtype()), node[1]);
  return node.call("dequantize",
                   {node.carried(0), scale, node.carried(2), node.integer("axis", 1), node.integer("block_size", 0)});
}

/// A scale in `f32`. A vector is given `trailing` more axes, to broadcast along an earlier one.
Term scale_of(Node& node, size_t input, int trailing = 0) {
  const Term scale = node.cast(f32, node[input]);
  if (known_size(scale) == 1) return sole(scale);
  return scale.rank() == 1 && trailing > 0 ? node.call("reshape", {scale, replaced(Terms(trailing + 1, 1), 0, -1)})
                                           : scale;
}

Term integer_conv(Node& node, const Terms& operands, const Term& bias) {
  Options options = convolution_options(node, operands[1]);
  options.push_back({"bias", bias});
  return node.call("integer_conv", operands, options);
}

Term qlinear_conv(Node& node) {
  const Term sums = integer_conv(node, {node[0], node[3], node[2], node[5]}, node.optional(8));
  const Term scale = scale_of(node, 1) * scale_of(node, 4, sums.rank() - 2) / scale_of(node, 6);
  return node.call("requantize", {sums, scale, sole(node[7])});
}

Term qlinear_matmul(Node& node) {
  const Term sums = node.call("integer_matmul", {node[0], node[3], node[2], node[5]});
  const Term scale = scale_of(node, 1, 1) * scale_of(node, 4) / scale_of(node, 6, 1);
  return node.call("requantize",
                   {sums, scale, known_size(node[7]) == 1 ? sole(node[7]) : node.call("unsqueeze", {node[7], -1})});
}

Term qgemm(Node& node) {
  const auto matrix = [&](size_t input, std::string_view attribute) {
    return node.flag(attribute) ? node.call("transpose", {node[input]}) : node[input];
  };
  Term sums = node.call("integer_matmul", {matrix(0, "transA"), matrix(3, "transB"), node[2], node[5]});
  if (node.has(6)) sums = sums + node[6];
  const Term scale = node.real("alpha", 1) * scale_of(node, 1) * scale_of(node, 4);
  if (!node.has(7)) return node.cast(f32, sums) * scale;
  return node.call("requantize", {sums, scale / scale_of(node, 7), sole(node[8])});
}

/// The tensor at an input, which its scale and zero point follow.
Term real_input(Node& node, size_t input) {
  return node.call("dequantize", {node[input], node[input + 1], node.optional(input + 2)});
}

/// `y` under the scale at an input and the zero point after it, in the type of `like`.
Term quantized(Node& node, const Term& y, size_t scale, const Term& like) {
  return node.call("quantize", {y, node[scale], node.optional(scale + 1)}, {{"dtype", like.dtype()}});
}

auto unary(Term (*formula)(Node&, const Term&)) {
  return [formula](Node& node) { return quantized(node, formula(node, real_input(node, 0)), 3, node[0]); };
}

Term softmax(Node& node, const Term& x) {
  const int first = node.axis(-1, x.rank());
  if (node.get<int64_t>("opset") >= 13) return node.call("softmax", {x, first});
  return node.call("reshape", {node.call("softmax", {node.call("flatten", {x, first})}), x.shape()});
}

Term global_mean(Node& node, const Term& x) {
  Ints axes;
  for (int a = 2; a < x.rank(); ++a) axes.push_back(node.flag("channels_last") ? a - 1 : a);
  return node.call("mean", {x, axes, true});
}

Term pool(Node& node, const Term& x) { return average_pool(node, x, node.flag("channels_last") ? "NHWC" : "NCHW"); }

Term concat(Node& node) {
  Terms parts;
  for (size_t input = 2; input < node.input_count(); input += 3) parts.push_back(real_input(node, input));
  return quantized(node, node.call("concat", {Term(parts), node.get<int64_t>("axis")}), 0, node[2]);
}

}  // namespace

Mappers quantization_mappers() {
  return {
      {"QuantizeLinear", quantize_linear},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", [](Node& node) { return node.call("dynamic_quantize", {node[0]}).items(); }},
      {"MatMulInteger",
       [](Node& node) { return node.call("integer_matmul", {node[0], node[1], node.optional(2), node.optional(3)}); }},
      {"ConvInteger",
       [](Node& node) { return integer_conv(node, {node[0], node[1], node.optional(2), node.optional(3)}, {}); }},
      {"QLinearConv", qlinear_conv},
      {"QLinearMatMul", qlinear_matmul},

      {"com.microsoft.QuantizeLinear", quantize_linear},
      {"com.microsoft.DequantizeLinear", dequantize_linear},
      {"com.microsoft.QGemm", qgemm},
      {"com.microsoft.QLinearAdd",
       [](Node& node) { return quantized(node, real_input(node, 0) + real_input(node, 3), 6, node[0]); }},
      {"com.microsoft.QLinearMul",
       [](Node& node) { return quantized(node, real_input(node, 0) * real_input(node, 3), 6, node[0]); }},
      {"com.microsoft.QLinearConcat", concat},
      {"com.microsoft.QLinearSigmoid", unary([](Node& node, const Term& x) { return node.call("sigmoid", {x}); })},
      {"com.microsoft.QLinearLeakyRelu",
       unary([](Node& node, const Term& x) { return node.call("leaky_relu", {x, node.term<double>("alpha")}); })},
      {"com.microsoft.QLinearSoftmax", unary(softmax)},
      {"com.microsoft.QLinearGlobalAveragePool", unary(global_mean)},
      {"com.microsoft.QLinearAveragePool", unary(pool)},
  };
}

}  // namespace tdsl::onnx
