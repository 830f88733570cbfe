// Sums of exponentials, found in a graph, and the reducer that takes one with a running maximum.
#pragma once

#include <optional>

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// `e`, or if it is a read, the first thing behind it that is not one.
ir::Expr behind_reads(ir::Expr e, const Definition& definition);

inline ir::Expr zero_like(ir::Expr e) { return ir::real(e.type(), 0); }

/// A reduction over a box, with no check or loop in its term.
struct BoxReduction {
  ir::Exprs axes;
  ir::Expr term;

  static std::optional<BoxReduction> of(ir::Expr e, ir::Reducer reducer);
  /// Its term over `others`, if they have the same ranges; else null.
  ir::Expr term_over(const ir::Exprs& others) const;
};

/// `exp(score - shift)`.
struct Exponential {
  ir::Expr score;
  ir::Expr shift;

  static std::optional<Exponential> of(ir::Expr e, const Definition& definition);
  bool operator==(const Exponential&) const = default;
};

// A *shifted* state is a peak and then sums, and stands for those sums times `exp(peak)`, which may be out of range.

/// With so many sums.
ir::Exprs empty_shifted(DType type, size_t sums);
/// Scales the state with the lower peak to the other's, by one exponential.
ir::Exprs combine_shifted(const ir::Exprs& a, const ir::Exprs& b);

}  // namespace tdsl::rewrite
