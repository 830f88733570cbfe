// Casts, among tdsl's element types and those that it carries in bytes.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

Term convert(Node& node, DType holder, const ElementType* carried) {
  node.ignore({"saturate", "round_mode"});
  if (carried != nullptr && carried == node.meaning(0).type) {
    node.gives(node.meaning(0));
    return node.carried(0);
  }
  const Term x = decoded(node, 0);
  if (carried == nullptr) return node.cast(holder, x);
  if (carried->is_text()) refuse("the element type string is not supported");
  node.gives({carried});
  if (carried->format != nullptr) return encoded(node, x, *carried);
  // An integer keeps its low bits. A float that is out of range gives 0, as in ONNX's evaluator.
  const int spare = 8 - carried->bits;
  const Term whole = node.cast(i64, x);
  const Term low = (node.cast(holder, whole) << spare) >> spare;
  return is_float(x.dtype()) ? node.builder().select(node.cast(i64, low) == whole, low, 0) : low;
}

Term cast(Node& node) {
  const auto code = node.get<int64_t>("to");
  const ElementType* carried = carried_type(code);
  return convert(node, carried != nullptr ? carried->holder.value_or(u8) : element_type(code), carried);
}

Term cast_like(Node& node) {
  if (!node.has(1)) refuse("its input 1 is missing");
  return convert(node, node.carried(1).dtype(), node.meaning(1).type);
}

}  // namespace

Term decoded(Node& node, size_t input) {
  const ElementType* type = node.meaning(input).type;
  if (type == nullptr || type->is_text()) return node[input];
  const Term x = node.carried(input);
  return type->format == nullptr ? x : node.call("decode_float", {x, type->format});
}

Term encoded(Node& node, const Term& x, const ElementType& type) {
  const bool is_exponent = type.format == std::string_view("e8m0");
  return node.call("encode_float",
                   {is_float(x.dtype()) ? x : node.cast(f64, x), type.format, node.flag("saturate", true),
                    is_exponent ? node.get<std::string>("round_mode", "up") : "nearest"});
}

Mappers cast_mappers() {
  return {
      {"Cast", cast},
      {"CastLike", cast_like},
      {"BitCast", [](Node& node) { return node.call("bitcast", {node[0], element_type(node.get<int64_t>("to"))}); }},
  };
}

}  // namespace tdsl::onnx
