// Attention, found in a definition, and what the algorithms for it share.
#pragma once

#include <optional>

#include "tensor/ir/reducer.h"
#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// `sum[key](softmax(score) * value)`.
struct Attention {
  ir::Expr node;
  ir::Expr key;
  ir::Expr score;
  ir::Expr value;
  /// Over (peak, sum of weights, sum of weighted values). It knows which rows give 0 and not NaN.
  const ir::ReducerDefinition* reducer;

  /// None unless nothing else reads the softmax.
  static std::optional<Attention> in(const Definition& definition);

  /// The axes that pick a row of scores. Last is the query's, along which the values stay the same.
  ir::Exprs rows(const Definition& definition) const;
  /// The greatest of `term` over an axis. It is finite where all are hidden, which gives them weights of 0.
  static ir::Expr peak(ir::Expr axis, ir::Expr term);
  /// `exp(shifted)`, or 0 where that is too faint to count.
  ir::Expr weight(ir::Expr shifted) const;
};

/// If a reduction with this term merges blocks of keys, the index of its query; else null.
ir::Expr query_of(ir::Reducer reducer, ir::Expr term);

}  // namespace tdsl::rewrite
