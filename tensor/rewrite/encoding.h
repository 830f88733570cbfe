// How a factor's numbers are stored: what is found behind the views, the padding, the casts and the zero point.
#pragma once

#include <optional>

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// A factor that reads one tensor along the axes of its sum. At `axes`, which run over that tensor, it is
/// `is_inside ? value - zero : 0`.
struct Encoded {
  /// As it stands in the factor.
  ir::Expr read;
  ir::Exprs axes;
  ir::Expr is_inside;
  /// The narrowest tensor's element that it comes from, and a function of that.
  ir::Expr leaf;
  ir::Expr value;
  /// It is the same for every term of a sum.
  ir::Expr zero;

  static std::optional<Encoded> of(ir::Expr factor, const ir::Exprs& summed, const Definition& definition);

  /// `e`, which is over `axes`, where the factor reads.
  ir::Expr at_read(ir::Expr e) const;
  /// Of a constant integer: the same with the zero point taken into the value.
  std::optional<Encoded> centred() const;
  /// Of `value`. A constant's is that of its contents.
  ir::Range range() const;
};

/// `e` with a literal in place of each read of a small constant whose elements are all alike, as zero points often are.
ir::Expr with_uniform_constants(ir::Expr e);

/// The least and the greatest of an integer at the points of `axes`. If it is constant they are looked up, and else
/// bounded.
ir::Range range_over(const ir::Exprs& axes, ir::Expr e);

}  // namespace tdsl::rewrite
