// The term that the `paired` algorithm leaves, for those who cost it or give it its instruction.
#pragma once

#include <optional>
#include <utility>

#include "tensor/ir/expr.h"

namespace tdsl::rewrite {

/// The words `a` and `b`, if `e` is `low(a) * low(b) + high(a) * high(b)` of their signed halves.
std::optional<std::pair<ir::Expr, ir::Expr>> paired_words(ir::Expr e);

}  // namespace tdsl::rewrite
