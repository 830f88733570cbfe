// The order in which a tensor's elements are stored.
#pragma once

#include <vector>

#include "tensor/ir/expr.h"

namespace tdsl::schedule {

/// One dimension of storage: a tensor's axis, or what a series of splits leaves of it.
struct StorageAxis {
  struct Cut {
    int64_t size;
    /// It keeps the place within a block, not the block's number.
    bool inner;
    bool operator==(const Cut&) const = default;
  };
  int axis;
  std::vector<Cut> cuts = {};
  bool operator==(const StorageAxis&) const = default;
};

/// Outermost first. With no axes it is row-major.
struct Layout {
  std::vector<StorageAxis> axes;

  /// Of an element, in elements, in a buffer that holds `extents`.
  ir::Expr offset(const ir::Exprs& indices, const ir::Exprs& extents) const;
  /// In elements, padding included.
  ir::Expr size(const ir::Exprs& extents) const;
};

}  // namespace tdsl::schedule
