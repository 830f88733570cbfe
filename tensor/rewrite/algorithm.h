// Algorithms: other ways to compute a tensor, which no arrangement of its loops could give. A schedule chooses one
// with `t.algorithm(name)`. Each recognises what it applies to by index expressions alone.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "tensor/ir/graph.h"

namespace tdsl::rewrite {

/// What a tensor computes.
struct Definition {
  ir::Exprs axes;
  ir::Exprs elements;
  /// What its reads may rely on, and so what a tensor made from a part of it requires too.
  std::vector<ir::Requirement> requirements;
  /// What a read of another tensor stands for. Null if that tensor has to stay as it is.
  std::function<ir::Expr(ir::Expr read)> look_through;
  /// Whether nothing else needs a tensor, so that doing its work here would not do it twice.
  std::function<bool(ir::Tensor)> has_one_reader;
  /// A compute that runs earlier and equals a new one, or else the new one. Products of one operand so prepare it once.
  std::function<ir::Tensor(ir::Tensor made)> shared;
  /// The automatic scheduler is asking, so an algorithm may decline where it finds that it would not pay.
  bool may_decline = false;
};

struct Algorithm {
  std::string_view name;
  /// For the message when it does not apply.
  std::string_view needs;
  /// By more than reordering sums and products does, so that `--strict` forbids it.
  bool rounds_differently;
  /// The new elements, over the same axes. They may read new tensors.
  std::function<std::optional<ir::Exprs>(const Definition& definition)> apply;
};

/// Each throws if there is none.
const Algorithm& algorithm_named(std::string_view name);
Algorithm dot_algorithm(std::string_view instruction);

}  // namespace tdsl::rewrite
