// Terms that scale a dot product of integers. Along loops that leave the scale as it is, the integers are summed first.
#pragma once

#include <optional>

#include "tensor/ir/expr.h"

namespace tdsl::schedule {

/// A term that is made from `f32(dot)` by multiplying and adding other things.
class ScaledDot {
 public:
  static std::optional<ScaledDot> of(ir::Expr term);

  ir::Expr dot() const { return dot_; }
  /// Whether all but the dot product is the same at every step of a loop.
  bool is_steady_along(ir::Expr index) const;
  /// The parts that add up to `count` terms, which differ only in dot products whose sum is `subtotal`.
  ir::Exprs summands(ir::Expr subtotal, int64_t count) const;

  /// So many dot products of bytes or of `i16` and `i8` cannot overflow.
  static constexpr int64_t kMostSteps = 128;

 private:
  ScaledDot(ir::Expr term, ir::Expr dot) : term_(term), dot_(dot) {}

  ir::Expr term_;
  ir::Expr dot_;
};

}  // namespace tdsl::schedule
