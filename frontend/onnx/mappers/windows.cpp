// Convolutions and pools.
#include <algorithm>

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// A list attribute, left out if each member is `usual`.
Term unless_all(Node& node, std::string_view attribute, int64_t usual) {
  const Ints list = node.get(attribute, Ints());
  return std::ranges::count(list, usual) == std::ssize(list) ? Term() : Term(list);
}

/// One margin for each axis where both its ends have the same.
Term margins(Node& node) {
  Ints pads = node.get("pads", Ints());
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return {};
  if (std::equal(pads.begin(), middle, middle, pads.end())) pads.erase(middle, pads.end());
  return pads;
}

Term conv(Node& node) {
  return node.call(by_rank("conv", node[0]), {node[0], node[1]},
                   with(convolution_options(node, node[1]), {{"bias", node.optional(2)}}));
}

Term conv_transpose(Node& node) {
  const Term x = node[0];
  Ints size = node.get("output_shape", Ints());
  // Some exporters include the batch and the channels.
  if (std::ssize(size) == x.rank() && x.rank() > 2) size.erase(size.begin(), size.begin() + 2);
  return node.call("conv_transpose", {x, node[1]},
                   with(convolution_options(node, node[1]), {{"output_pad", unless_all(node, "output_padding", 0)},
                                                             {"size", size.empty() ? Term() : Term(size)},
                                                             {"bias", node.optional(2)}}));
}

Term deform_conv(Node& node) {
  return node.call("deform_conv", {node[0], node[1], node[2], node.optional(4)},
                   with(convolution_options(node, node[1]),
                        {{"offset_groups", node.integer("offset_group", 1)}, {"bias", node.optional(3)}}));
}

/// A depthwise convolution in time, which also gives the samples that the next call needs before its own.
Terms causal_conv(Node& node) {
  const Term x = node[0];
  const int64_t dilation = node.integer("dilation", 1);
  const std::optional<int64_t> channels = node[1].extent(0).value().as_int();
  if (x.rank() != 3 || !channels) throw Error("its input must have rank 3, and its channels must be known");
  const Term history = (node[1].extent(-1) - 1) * dilation;
  const Term all =
      node.has(3) ? node.call("concat", {{node[3], x}, 2}) : node.call("pad", {x}, {{"before", history}, {"axes", 2}});
  const Term checked = node.builder().require(all, all.extent(2) == history + x.extent(2),
                                              "the state of a causal convolution has the wrong length");
  const Term bias = node.optional(2);
  const Term y = known_size(x) == 0 ? x
                                    : node.call("conv", {checked, node[1]},
                                                {{"dilation", dilation}, {"groups", *channels}, {"bias", bias}});
  const bool is_plain = node.choice("activation", {{"none", "none"}, {"silu", "silu"}, {"swish", "silu"}}) == "none";
  return {is_plain ? y : node.call("silu", {y}), node.call("strided_slice", {checked, x.extent(2), INT64_MAX, 2})};
}

/// ONNX's stride is 1 where the operators' would be the kernel.
Options pool_options(Node& node) {
  Options options = window_options(node);
  if (options.front().term.is_none()) options.front().term = 1;
  options.push_back({"kernel", node.get<Ints>("kernel_shape")});
  if (node.flag("ceil_mode")) options.push_back({"ceil_mode", true});
  return options;
}

Terms max_pool(Node& node) {
  const Options options = pool_options(node);
  const bool column_major = node.flag("storage_order");
  Terms results = {node.call(by_rank("max_pool", node[0]), {node[0]}, options)};
  if (node.wants(1))
    results.push_back(node.call("max_pool_indices", {node[0]}, with(options, {{"column_major", column_major}})));
  return results;
}

Term global_pool(Node& node, const char* name, const Options& options = {}) {
  Ints axes;
  for (int a = 2; a < node[0].rank(); ++a) axes.push_back(a);
  return node.call(name, {node[0]}, with(options, {{"axis", axes}, {"keepdims", true}}));
}

}  // namespace

Options window_options(Node& node) {
  const std::string padding = node.choice("auto_pad", {{"NOTSET", "explicit"},
                                                       {"", "explicit"},
                                                       {"VALID", "valid"},
                                                       {"SAME_UPPER", "same_upper"},
                                                       {"SAME_LOWER", "same_lower"}});
  const Term pads = margins(node);
  Options options = {{"stride", unless_all(node, "strides", 1)}};
  if (padding == "explicit") options.push_back({"pad", pads});
  if (padding.starts_with("same")) options.push_back({"padding", padding});
  if (const Term dilation = unless_all(node, "dilations", 1); !dilation.is_none())
    options.push_back({"dilation", dilation});
  return options;
}

Options convolution_options(Node& node, const Term& w) {
  const Ints kernel = node.get("kernel_shape", Ints());
  for (int a = 0; a < std::ssize(kernel); ++a) {
    if (provably(w.extent(2 + a).value() != kernel[a])) refuse("'kernel_shape' is not the shape of its weights");
  }
  return with(window_options(node), {{"groups", node.integer("group", 1)}});
}

Term average_pool(Node& node, const Term& x, const char* layout) {
  return node.call(by_rank("avg_pool", x), {x},
                   with(pool_options(node), {{"count_pad", node.flag("count_include_pad")}, {"layout", layout}}));
}

Mappers window_mappers() {
  return {
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      in_f32({"CausalConvWithState", causal_conv}),
      {"DeformConv", deform_conv},
      {"Col2Im",
       [](Node& node) { return node.call("col2im", {node[0], node.plain(1), node.plain(2)}, window_options(node)); }},
      {"MaxPool", max_pool},
      {"AveragePool", [](Node& node) { return average_pool(node, node[0], "NCHW"); }},
      {"LpPool",
       [](Node& node) {
         return node.call("lp_pool", {node[0]}, with(pool_options(node), {{"order", node.integer("p", 2)}}));
       }},
      {"MaxUnpool",
       [](Node& node) {
         return node.call("max_unpool", {node[0], node[1]}, with(pool_options(node), {{"shape", node.plain(2)}}));
       }},
      {"GlobalAveragePool", [](Node& node) { return global_pool(node, "mean"); }},
      {"GlobalMaxPool", [](Node& node) { return global_pool(node, "max"); }},
      {"GlobalLpPool", [](Node& node) { return global_pool(node, "norm", {{"order", node.integer("p", 2)}}); }},
  };
}

}  // namespace tdsl::onnx
