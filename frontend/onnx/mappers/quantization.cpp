// Quantised operators: ONNX's own, and those that ONNX Runtime's quantiser writes.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// The scale at input 1, in the type that an attribute may give.
Term stated_scale(Node& node, std::string_view attribute) {
  const int64_t code = node.integer(attribute, 0);
  return code == 0 ? decoded(node, 1) : node.cast(element_type(code), decoded(node, 1));
}

Options granularity(Node& node) {
  return {{"axis", node.integer("axis", 1)}, {"block", node.integer("block_size", 0)}};
}

/// A scale or a zero point, repeated over the elements of `x` that it serves.
Term spread(Node& node, const Term& parameter, const Term& x) {
  return node.call("dequantize", {node.call("ones", {x.shape(), i8}), parameter}, granularity(node));
}

Term quantize_linear(Node& node) {
  node.ignore({"saturate"});
  const Term scale = stated_scale(node, "precision");
  const int64_t stated = node.integer("output_dtype", 0);
  const ElementType* carried = stated != 0 ? carried_type(stated) : node.meaning(2).type;
  const Term zero = node.has(2) ? decoded(node, 2) : Term();
  if (carried == nullptr || carried->is_text()) {
    const Term type = stated != 0 ? Term(element_type(stated)) : Term();
    return node.call("quantize", {node[0], scale, zero}, with(granularity(node), {{"dtype", type}}));
  }
  node.gives({carried});
  if (carried->format != nullptr) {
    const Term steps = node.cast(f32, node.cast(scale.dtype(), node[0]) / spread(node, scale, node[0]));
    return encoded(node, zero.is_none() ? steps : steps + spread(node, zero, steps), *carried);
  }
  const DType holder = carried->holder.value_or(u8);
  const int lowest = holder == i8 ? -(1 << (carried->bits - 1)) : 0;
  const Term bytes = node.call("quantize", {node[0], scale, zero}, with(granularity(node), {{"dtype", holder}}));
  return node.call("clamp", {bytes, lowest, lowest + (1 << carried->bits) - 1});
}

Term dequantize_linear(Node& node) {
  const Term scale = stated_scale(node, "output_dtype");
  const Term x = decoded(node, 0);
  const Term zero = node.has(2) ? decoded(node, 2) : Term();
  if (!is_float(x.dtype())) return node.call("dequantize", {x, scale, zero}, granularity(node));
  const Term step = widened(node.builder(), spread(node, scale, x));
  return node.cast(scale.dtype(), node.cast(step.dtype(), zero.is_none() ? x : x - spread(node, zero, x)) * step);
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

/// The product of `a` with the integers at input 1, as floats, plus a bias.
Term scaled_product(Node& node, const Terms& a, size_t scale, size_t zero, size_t bias) {
  const Term sums = node.call("integer_matmul", {a[0], node[1], a[2], node.optional(zero)});
  const Term y = node.cast(f32, sums) * (a[1] * scale_of(node, scale));
  return node.cast(node[scale].dtype(), node.has(bias) ? y + node.cast(f32, node[bias]) : y);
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

Term where(Node& node) {
  return quantized(node, node.builder().select(node[0], real_input(node, 1), real_input(node, 4)), 7, node[1]);
}

Term mean(Node& node, const Term& x) {
  return node.call("mean", {x, node.get<Ints>("axes"), node.flag("keepdims", true)});
}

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
      {"com.microsoft.QLinearWhere", where},
      {"com.microsoft.QLinearReduceMean", unary(mean)},
      {"com.microsoft.DynamicQuantizeMatMul",
       [](Node& node) { return scaled_product(node, node.call("dynamic_quantize", {node[0]}).items(), 2, 3, 4); }},
      {"com.microsoft.MatMulIntegerToFloat",
       [](Node& node) { return scaled_product(node, {node[0], scale_of(node, 2), node.optional(4)}, 3, 5, 6); }},
      {"com.microsoft.QLinearSigmoid", unary([](Node& node, const Term& x) { return node.call("sigmoid", {x}); })},
      {"com.microsoft.QLinearLeakyRelu",
       unary([](Node& node, const Term& x) { return node.call("leaky_relu", {x, node.term<double>("alpha")}); })},
      {"com.microsoft.QLinearSoftmax", unary(softmax)},
      {"com.microsoft.QLinearGlobalAveragePool", unary(global_mean)},
      {"com.microsoft.QLinearAveragePool", unary(pool)},
  };
}

}  // namespace tdsl::onnx
