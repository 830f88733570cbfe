// Weights that are packed into bytes, and the products and look-ups that read them.
#include <algorithm>

#include "frontend/onnx/mapper.h"
#include "tdsl/registry.h"

namespace tdsl::onnx {
namespace {

int64_t bit_count(Node& node, int64_t otherwise) {
  const int64_t bits = node.integer("bits", otherwise);
  if (bits < 1 || bits > 8) refuse("its 'bits' must be 1 to 8, not {}", bits);
  return bits;
}

Options packing(Node& node) {
  const Options axis = {{"axis", node.integer("axis", -1)}};
  if (node.has("bits")) return with(axis, {{"radix", 1 << bit_count(node, 0)}});
  return with(axis, {{"radix", node.get<int64_t>("radix")}, {"group", node.get<int64_t>("group_size")}});
}

Term dequantize_packed(Node& node) {
  const auto& format = node.get<std::string>("format");
  const Names& known = find_operator("dequantize_blocks")->parameters.back().words;
  const auto found = std::ranges::find_if(known, [&](const std::string& word) { return format == "gguf:" + word; });
  if (found == known.end()) refuse("the format '{}' is not supported", format);
  return node.cast(element_type(node.integer("output_dtype", 1)),
                   node.call("dequantize_blocks", {node[0], node.get<Ints>("shape"), *found}));
}

/// The first `count` codes of each row of bytes.
Term codes_of(Node& node, const Term& bytes, int64_t bits, const Term& count) {
  if (bits == 8) return bytes(node.builder().slice(), node.builder().slice(0, count));
  const Term all = node.call("unpack_codes", {bytes, bytes.extent(-1) * 8 / bits, 1 << bits});
  return node.call("strided_slice", {all, 0, count, -1});
}

Term matmul_bits(Node& node) {
  constexpr int64_t kBytesSuffice = 4;
  const Term x = node.get<int64_t>("accuracy_level", 0) == kBytesSuffice ? node.call("coarse", {node[0]}) : node[0];
  node.expect("weight_prepacked", 0);
  const auto depth = node.get<int64_t>("K");
  const auto block = node.get<int64_t>("block_size");
  const int64_t bits = bit_count(node, 4);
  if (block < 1 || depth < 1) refuse("its 'K' and 'block_size' must be positive");
  const auto rows = [&](size_t input) { return node.call("reshape", {node[input], {node.get<int64_t>("N"), -1}}); };
  const Term scales = rows(2);
  const Term codes = codes_of(node, rows(1), bits, depth);
  Term zeros = node.has(3) ? rows(3) : node.cast(u8, 1 << (bits - 1));
  if (node.has(3) && zeros.dtype() == u8) zeros = codes_of(node, zeros, bits, scales.extent(1));
  Term weights;
  if (zeros.dtype() == u8 && !node.has(4)) {
    weights = node.call("dequantize", {codes, scales, zeros, 1, block});
  } else {
    const Term blocks = node.has(4) ? node[4](node.builder().slice(0, depth)) : node.call("arange", {depth}) / block;
    const auto spread = [&](const Term& x) {
      return node.cast(scales.dtype(), x.rank() == 0 ? x : node.call("take", {x, blocks, 1}));
    };
    weights = (node.cast(scales.dtype(), codes) - spread(zeros)) * spread(scales);
  }
  const Term product = node.call("matmul", {x, weights, false, true});
  return node.has(5) ? product + node[5] : product;
}

/// The weights of bitsandbytes: each code picks one of 16 levels, and the first of a pair has the high bits.
Term matmul_levels(Node& node) {
  const Reals floats = {0,    1.0 / 192,  2.0 / 3,  1,  1.0 / 3,  0.5,  1.0 / 6,  0.25,
                        -0.0, -1.0 / 192, -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25};
  const Reals quantiles = {-1,        -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0,
                           0.0795803, 0.1609302,  0.2461123,   0.33791524,  0.44070983,  0.562617,    0.72295684,  1};
  node.expect("training_mode", 0);
  const Term levels = node.cast(node[0].dtype(), node.flag("quant_type", true) ? quantiles : floats);
  const Term bytes = node.call("flatten", {node[1]});
  const auto depth = node.get<int64_t>("K");
  const auto width = node.get<int64_t>("N");
  const bool is_transposed = node.flag("transB", true);
  const Terms shape = is_transposed ? Terms{width, depth} : Terms{depth, width};
  const Term weights = node.builder().compute(shape, [&](const Terms& i) {
    const Term place = i[0] * shape[1] + i[1];
    const Term code = node.builder().select(place % 2 == 0, bytes(place / 2) >> 4, bytes(place / 2) & 15);
    return levels(code) * node[2](place / node.get<int64_t>("block_size"));
  });
  return node.call("matmul", {node[0], weights, false, is_transposed});
}

Term gather_blocks(Node& node) {
  const int64_t bits = bit_count(node, 4);
  const Term scales = node[2];
  const int along = position_of(node.integer("quantize_axis", 1), scales.rank());
  const int64_t axis = position_of(node.integer("gather_axis", 0), scales.rank());
  Term codes = decoded(node, 0);
  Term zeros = node.has(3) ? decoded(node, 3) : Term();
  if (node.meaning(0).type == nullptr) {
    if (bits < 8) codes = codes_of(node, codes, bits, codes.extent(-1) * 8 / bits);
    if (bits < 8 && node.has(3)) zeros = codes_of(node, zeros, bits, scales.extent(-1));
    if (!node.has(3)) zeros = node.cast(u8, 1 << (bits - 1));
  }
  const int64_t block = node.integer("block_size", 128);
  // The algorithm `narrow` expands only the rows that are looked up, from the codes that a tied product stores.
  return node.call("take", {node.call("dequantize", {codes, scales, zeros, along, block}), node[1], axis});
}

}  // namespace

Mappers packed_mappers() {
  return {
      {"Pack",
       [](Node& node) {
         return node.call("pack_codes", {node[0]},
                          with(packing(node), {{"dtype", element_type(node.integer("output_type", 2))}}));
       }},
      {"Unpack", [](Node& node) { return node.call("unpack_codes", {node[0], node.plain(1)}, packing(node)); }},
      {"DequantizePacked", dequantize_packed},
      in_f32({"com.microsoft.MatMulNBits", matmul_bits}),
      in_f32({"com.microsoft.MatMulBnb4", matmul_levels}),
      {"com.microsoft.GatherBlockQuantized", gather_blocks},
  };
}

}  // namespace tdsl::onnx
