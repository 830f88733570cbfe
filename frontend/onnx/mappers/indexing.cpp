// Gathers, scatters, sorting, and results that data sizes.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

Term scatter(Node& node, const char* name, const Options& options) {
  const std::string combine = node.choice(
      "reduction",
      {{"none", "replace"}, {"add", "sum"}, {"mul", "prod"}, {"max", "max"}, {"min", "min"}, {"mean", "mean"}});
  const auto put = [&](const Term& base, const Term& updates, const std::string& how) {
    return node.call(name, {base, node[1], updates}, with(options, {{"combine", how}}));
  };
  if (combine != "mean") return put(node[0], node[2], combine);
  const DType type = node[0].dtype();
  const DType wide = is_half(type) ? f32 : is_signed(type) ? i64 : is_unsigned(type) ? u64 : type;
  const Term totals = put(node.cast(wide, node[0]), node.cast(wide, node[2]), "sum");
  const auto ones = [&](size_t input) { return node.call("ones", {node[input].shape(), totals.dtype()}); };
  const Term counts = put(ones(0), ones(2), "sum");
  return node.cast(node[0].dtype(), totals / counts);
}

Term scatter_elements(Node& node) { return scatter(node, "put_along_axis", {{"axis", node.integer("axis", 0)}}); }

Term tensor_scatter(Node& node) {
  const bool circular = node.choice("mode", {{"linear", "linear"}, {"circular", "circular"}}) == "circular";
  return node.call("update_cache", {node[0], node[1], node.optional(2), node.integer("axis", -2), circular});
}

Term one_hot(Node& node) {
  const Terms values = node[2].items();
  if (values.size() != 2) throw Error("its values must be a pair");
  const auto value = [&](int i) { return node.cast(node[2].dtype(), values[i]); };
  return node.call("one_hot", {node.cast(i64, node[0]), node.cast(i64, sole(node[1])), node.integer("axis", -1),
                               value(1), value(0)});
}

Terms top_k(Node& node) {
  // A sorted result serves where any order would.
  node.ignore({"sorted"});
  const Term k = node.version() < 10 ? Term(node.get<int64_t>("k")) : node.plain(1);
  return node.call("top_k", {node[0], k, node.integer("axis", -1), node.flag("largest", true)}).items();
}

Term non_max_suppression(Node& node) {
  return node.call("non_max_suppression", {node[0], node[1]},
                   {{"limit", node.has(2) ? node.plain(2) : Term(0)},
                    {"iou", node.plain(3)},
                    {"threshold", node.plain(4)},
                    {"format", node.flag("center_point_box") ? "center" : "corners"}});
}

}  // namespace

Mappers indexing_mappers() {
  return {
      moving(
          {"Gather", [](Node& node) { return node.call("take", {node[0], node.plain(1), node.integer("axis", 0)}); }}),
      moving({"GatherElements",
              [](Node& node) { return node.call("take_along_axis", {node[0], node[1], node.integer("axis", 0)}); }}),
      moving({"GatherND",
              [](Node& node) { return node.call("gather_nd", {node[0], node[1], node.integer("batch_dims", 0)}); }}),
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", [](Node& node) { return scatter(node, "scatter_nd", {}); }},
      {"TensorScatter", tensor_scatter},
      {"OneHot", one_hot},
      {"TopK", top_k},
      {"NonZero", [](Node& node) { return node.call("nonzero", {node[0]}); }},
      {"Compress", [](Node& node) { return node.call("compress", {node[1], node[0], node.term<int64_t>("axis")}); }},
      {"Unique",
       [](Node& node) {
         return node.call("unique", {node[0], node.term<int64_t>("axis"), node.flag("sorted", true)}).items();
       }},
      {"NonMaxSuppression", non_max_suppression},
  };
}

}  // namespace tdsl::onnx
