// Proofs about integers. A proof that fails says nothing: the claim may still be true.
#pragma once

#include <optional>
#include <vector>

#include "tensor/arith/polynomial.h"

namespace tdsl::ir {

/// What is known at some point, besides the ranges of the variables.
class Facts {
 public:
  /// These facts and a scalar condition.
  Facts with(Expr condition) const;

  bool proves(Expr condition) const;
  bool proves_not_negative(const Polynomial& p) const;
  /// The least constant that `e` is proved not to pass, if there is a modest one.
  std::optional<int64_t> upper_bound(Expr e) const;

  /// `e` with the comparisons, minima and maxima that the facts decide taken out.
  Expr simplify(Expr e) const;

 private:
  void add(Expr condition);

  /// Each is at least zero.
  std::vector<Polynomial> not_negative_;
  Exprs conditions_;
};

/// The operands of a chain of `And`.
Exprs conjuncts(Expr condition);
/// Their simplified conjunction.
Expr all_of(const Exprs& conditions);
/// `0 <= index && index < extent`, simplified.
Expr in_bounds(Expr index, Expr extent);

}  // namespace tdsl::ir
