// Embeddings, gathers and scatters.
#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

/// The row `padding_idx` reads as zeros, and a negative id is out of bounds.
Term embed(Node& node, const Term& ids) {
  const Term table = node["W"];
  if (table.rank() != 2) throw Error(fmt::format("its table is {}, not a matrix", table.value().describe()));
  const int64_t padding = node.integer("padding_idx", -1);
  Terms shape = ids.shape();
  shape.push_back(table.extent(1));
  return node.builder().compute(shape, [&](const Terms& i) {
    const Term id = ids.rank() == 0 ? ids : ids.at(Terms(i.begin(), i.end() - 1));
    return padding == -1 ? table(id, i.back()) : node.builder().select(id == padding, 0, table(id, i.back()));
  });
}

/// A column of indices counts as a vector.
Term index_vector(Node& node, const char* slot) {
  const Term indices = node[slot];
  return indices.rank() == 2 ? node.call("squeeze", {indices, 1}) : indices;
}

Term gather(Node& node) {
  return node.call("take", {node["X"], index_vector(node, "Index"), node.integer("Axis|axis|dim", 0)});
}

Term put_along_axis(Node& node) {
  std::string combine = choice(node, "Reduce|reduce", {"assign", "add", "mul", "multiply", "amax", "amin"});
  if (combine != "assign" && !node.flag("Include_self|include_self", true)) refuse("'include_self' must be true");
  combine = combine == "assign" ? "replace" : combine == "add" ? "sum" : combine[0] == 'm' ? "prod" : combine.substr(1);
  const Term indices = node["Index"];
  const Term updates = node.call("broadcast_to", {node["Value"], indices.shape()});
  return node.call("put_along_axis", {node["Input"], indices, updates, node.integer("Axis|axis", 0), combine});
}

/// Without `overwrite`, the rows that are named become the sums of their updates.
Term scatter(Node& node) {
  const Term x = node["X"];
  const Term rows = node.call("unsqueeze", {index_vector(node, "Ids"), -1});
  const Term updates = node["Updates"];
  if (node.flag("overwrite", true)) return node.call("scatter_nd", {x, rows, updates});
  const Term cleared = node.call("scatter_nd", {x, rows, node.call("zeros", {updates.shape(), x.dtype()})});
  return node.call("scatter_nd", {cleared, rows, updates, "sum"});
}

Term masked_select(Node& node) {
  const Term x = node.call("expand", {node["X"], node["Mask"].shape()});
  return node.call("compress", {node.call("flatten", {node.call("broadcast_to", {node["Mask"], x.shape()})}), x});
}

}  // namespace

Mappers indexing_mappers() {
  return {
      {"lookup_table(Ids, W)", [](Node& node) { return embed(node, node.call("squeeze", {node["Ids"], -1})); }},
      {"lookup_table_v2 pd_op.embedding(Ids, W)", [](Node& node) { return embed(node, node["Ids"]); }},
      {"gather index_select(X, Index, Axis)", gather},
      {"gather_nd(X, Index)", [](Node& node) { return node.call("gather_nd", {node["X"], node["Index"]}); }},
      {"index_sample(X, Index)",
       [](Node& node) { return node.call("take_along_axis", {node["X"], node["Index"], 1}); }},
      {"take_along_axis(Input, Index) -> Result",
       [](Node& node) {
         return node.call("take_along_axis", {node["Input"], node["Index"], node.integer("Axis|axis", 0)});
       }},
      {"put_along_axis(Input, Index, Value) -> Result", put_along_axis},
      {"scatter(X, Ids, Updates)", scatter},
      {"scatter_nd_add(X, Index, Updates)",
       [](Node& node) { return node.call("scatter_nd", {node["X"], node["Index"], node["Updates"], "sum"}); }},
      {"where_index pd_op.nonzero(Condition)",
       [](Node& node) { return node.call("transpose", {node.call("nonzero", {node["Condition"]})}); }},
      {"masked_select(X, Mask) -> Y", masked_select},
      {"masked_fill(X, Mask, Value)",
       [](Node& node) { return node.call("where", {node["Mask"], node["Value"], node["X"]}); }},
  };
}

}  // namespace tdsl::paddle
