// The orders in which a module stores its large constants, and the one that all who read each of them agree on.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tensor/ir/graph.h"
#include "tensor/schedule/layout.h"

namespace tdsl::lowering {

/// One copy of a constant.
struct Arrangement {
  ir::Tensor contents;
  /// Over the constant's axes. A copy that no layout describes serves only the loops that it was made for.
  std::optional<schedule::Layout> layout;
  /// How often those loops read each element; 0 if they take the constant as it comes.
  double reuse = 0;
};

/// Constants that are equal, or that only permute one another's axes, count as one here. Small ones are ignored.
class Arrangements {
 public:
  void add(ir::Tensor constant, Arrangement arrangement);
  /// Those so far that have a layout.
  std::vector<Arrangement> of(ir::Tensor constant);

  /// Chooses one for each constant that has several, and forgets the others. Returns whether there is such a constant,
  /// so that lowering should start again.
  bool agree();
  std::optional<Arrangement> agreed(ir::Tensor constant);

 private:
  struct Original {
    ir::Tensor tensor;
    /// For each of its axes, that of the constant.
    std::vector<int> axes;
  };
  struct Copies {
    /// Over the original's axes.
    std::vector<Arrangement> list;
    /// The first is the one agreed on.
    bool is_agreed = false;
  };

  Original original_of(ir::Tensor constant);
  /// The first that was met of the tensors which are sure to equal this one.
  ir::Tensor first_equal(ir::Tensor tensor, int depth = 0);

  std::unordered_map<ir::Tensor, Copies> copies_;
  std::unordered_map<ir::Tensor, ir::Tensor> first_equal_;
  // Stored tensors by a hash of their first bytes, and computed ones by their element over shared axes.
  std::unordered_map<uint64_t, ir::Tensors> stored_;
  std::unordered_map<ir::Expr, ir::Tensors> computed_;
  std::map<std::pair<size_t, int64_t>, ir::Expr> axes_;
};

/// The same read, of the tensor whose axes the one that it reads only permutes.
ir::Expr through_views(ir::Expr read);

/// The layout in which `loops`, outermost first, meet each element of a constant's `read` in turn, if there is one.
std::optional<schedule::Layout> layout_of_walk(ir::Expr read, const ir::Exprs& loops);

}  // namespace tdsl::lowering
