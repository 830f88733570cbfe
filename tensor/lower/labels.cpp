#include "tensor/lower/labels.h"

#include <algorithm>

#include "tensor/value/def_node.h"
#include "tensor/value/known.h"

namespace tdsl::lowering {

std::vector<ir::Labels> labels_of(const std::vector<Def>& defs) {
  std::vector<ir::Labels> tables;
  for (const Def& table : defs) {
    const DefNode& node = *table.node();
    const auto is_named = [&](const Output& output) { return output.name + "_names" == node.name; };
    const auto has_output = [&](const Def& def) { return std::ranges::any_of(def.node()->outputs, is_named); };
    if (!node.parameters.empty() || node.results.size() != 1 || std::ranges::none_of(defs, has_output)) continue;
    const ir::Tensor matrix = node.results[0];
    if (matrix->dtype != u8 || matrix->rank() != 2 || !matrix->producer->is_constant) continue;
    const Array& rows = contents_of(matrix);
    if (rows.size() == 0) continue;
    ir::Labels& labels = tables.emplace_back(ir::Labels{node.name});
    for (int64_t start = 0; start < rows.size(); start += rows.shape()[1]) {
      const std::string_view row(rows.data<char>() + start, rows.shape()[1]);
      labels.names.emplace_back(row.substr(0, row.find('\0')));
    }
  }
  return tables;
}

}  // namespace tdsl::lowering
