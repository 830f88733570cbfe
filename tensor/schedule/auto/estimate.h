// Numbers for the cost model, where the program has expressions. They guide choices and prove nothing.
#pragma once

#include <limits>
#include <unordered_map>

#include "tdsl/lower.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/visit.h"
#include "tensor/value/def_node.h"

namespace tdsl::schedule {

/// Both ends are included.
struct Bounds {
  double lo = -std::numeric_limits<double>::infinity();
  double hi = std::numeric_limits<double>::infinity();

  double width() const { return hi - lo + 1; }
};
using BoundsMap = std::unordered_map<ir::Expr, Bounds>;

class Estimator {
 public:
  /// An open dimension has the first size that `options.typical` gives it, and else a default.
  Estimator(const DefNode& def, const Options& options);

  /// `e` with a dimension in place of each extent that data decides once for the whole call.
  ir::Expr plain(ir::Expr e) const;

  /// Of an index, while the variables in `known` keep to their bounds and the others to their ranges. `known` also
  /// remembers what was worked out.
  Bounds bounds(ir::Expr index, BoundsMap& known) const;
  Bounds bounds(ir::Expr index) const { return bounds(index, whole_); }
  /// An extent at its largest, or a stride.
  double value(ir::Expr e) const;
  /// Whether an extent is an open one that may as well be 1 as many.
  bool is_batch(ir::Expr extent) const;
  /// Whether `value` is no guess: the extent follows from constants and typical sizes.
  bool is_sure(ir::Expr extent) const;
  double points(const ir::Exprs& extents) const;
  double bytes(ir::Tensor tensor) const { return points(tensor->shape) * size_of(tensor->dtype); }

 private:
  Bounds work_out(ir::Expr e, BoundsMap& known) const;

  mutable std::unordered_map<ir::Expr, double> dimensions_;
  ir::Exprs given_;
  mutable ir::ExprMap stand_ins_;
  mutable ir::ExprMap plain_;
  mutable BoundsMap whole_;
};

}  // namespace tdsl::schedule
