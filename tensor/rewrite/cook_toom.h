// The three transforms of Cook and Toom's method, which correlates by evaluating polynomials at a few points.
#pragma once

#include <vector>

#include "tdsl/array.h"
#include "tensor/ir/expr.h"

namespace tdsl::rewrite {

/// `results(samples(d) * (weights @ g))`, with the product taken point by point, is the correlation of `d` with `g`.
///
/// The points are 0 if their number needs it, pairs `a` and `-a`, and infinity. The two of a pair share their even
/// and their odd part, which halves the arithmetic.
class CookToom {
 public:
  /// For `size` results of a filter of `taps`; together at most 9.
  CookToom(int size, int taps);

  int points() const { return size_ + taps_ - 1; }
  /// From `points()` inputs.
  ir::Exprs samples(const ir::Exprs& inputs) const;
  /// Of shape [points, taps].
  Array weights(DType type) const;
  /// From `points()` products.
  ir::Exprs results(const ir::Exprs& products) const;

 private:
  int size_;
  int taps_;
  /// All but infinity; each negative one follows its opposite.
  std::vector<double> finite_;
};

}  // namespace tdsl::rewrite
