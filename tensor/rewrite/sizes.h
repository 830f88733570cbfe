// What the algorithms' estimates share. They compare ways to compute one tensor, before it has loops.
#pragma once

#include "tdsl/function_ref.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/target/target.h"

namespace tdsl::rewrite {

/// A contraction as a matrix product: `rows` x `terms` by `terms` x `columns`.
struct ProductSize {
  double rows = 1;
  double terms = 1;
  double columns = 1;
  /// How many terms meet each element of the left operand, as a window slides over it.
  double taps = 1;
};

struct Sizes {
  /// Estimates an extent.
  FunctionRef<double(ir::Expr)> estimate;
  const Target& target;

  /// At least 1.
  double value(ir::Expr extent) const;
  /// A count of elements, rounded up to whole vectors.
  double filled(double count) const;
  ProductSize of(const Contraction& product, const Definition& definition) const;

  /// With weights of so many bytes that come from memory, and an instruction that counts as `instructions`.
  double product_cycles(const ProductSize& size, int weight_bytes = 4, double instructions = 1) const;
  /// Of loading, changing and storing so many elements.
  double pass_cycles(double elements) const;
};

/// Of the definition's one contraction, as it stands; none if it has none.
std::optional<double> direct_cycles(const Definition& definition, const Sizes& sizes);

}  // namespace tdsl::rewrite
