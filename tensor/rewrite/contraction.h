// Sums of products, found in a definition, and what the algorithms for them share.
#pragma once

#include <optional>

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// `sum[axes](left * right)`.
struct Contraction {
  /// The reduction, as it stands in the definition.
  ir::Expr node;
  ir::Exprs axes;
  /// If only one is a constant tensor's element, it is `right`.
  ir::Expr left;
  ir::Expr right;

  /// None unless `e` is such a sum, over a box that starts at 0, with no other loop and no check in it.
  static std::optional<Contraction> of(ir::Expr e);
  /// The one reduction of a definition, if it is needed at every point.
  static std::optional<Contraction> in(const Definition& definition);
};

/// Whether an axis could be a tensor's own: it starts at 0, and its extent is the same everywhere.
bool is_box(ir::Expr axis);
bool is_constant_read(ir::Expr e);
/// Whether `e` is made of literals and elements of constant tensors alone.
bool is_constant(ir::Expr e);
/// Whether a literal, or every element of the constant tensor that `e` reads, passes a test.
bool all_elements(ir::Expr e, FunctionRef<bool(double)> test);
ir::Exprs indices_of(ir::Expr read);
ir::Exprs joined(ir::Exprs a, const ir::Exprs& b);
/// Whether `e` is an element of a constant tensor that holds no infinity and no NaN.
bool is_known_finite(ir::Expr e);
/// Whether `e` stays the same along one of the axes, or along runs of it, as the input of a convolution's group does.
bool is_reused(ir::Expr e, const ir::Exprs& axes);
/// Whether `e` is a float that a few operations make from one byte and constants.
bool is_dequantization(ir::Expr e);
/// Those of `axes` that `e` uses.
ir::Exprs axes_used(ir::Expr e, const ir::Exprs& axes);
/// What a read stands for, if an algorithm may drop its tensor; else null.
ir::Expr definition_at(ir::Expr read, const Definition& definition);
/// `e` with the definitions of the reads that `is_wide` accepts in their places, and so on behind them.
ir::Expr written_out(ir::Expr e, const Definition& definition, FunctionRef<bool(ir::Expr)> is_wide);
/// `term` itself if there are no axes.
ir::Expr sum_over(const ir::Exprs& axes, ir::Expr term);
/// The definition's elements with one node replaced.
ir::Exprs with_replaced(const Definition& definition, ir::Expr node, ir::Expr replacement);

}  // namespace tdsl::rewrite
