// Which keys an attention may see, as far as conditions on their positions tell.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// Nothing counts before any of `starts`, nor from any of `ends` on. They may use the other axes, and data.
struct Horizon {
  ir::Exprs starts;
  ir::Exprs ends;

  /// Outside it, every score is -inf.
  static Horizon of_scores(ir::Expr score, ir::Expr key, const Definition& definition);
  /// Outside it, every value is 0.
  static Horizon of_values(ir::Expr value, ir::Expr key, const Definition& definition);
};

}  // namespace tdsl::rewrite
