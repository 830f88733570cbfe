// Where a tensor's elements are.
#pragma once

#include "tensor/lower/shared_copies.h"
#include "tensor/schedule/layout.h"

namespace tdsl::lowering {

/// A buffer that holds a box of a tensor.
struct Storage {
  ir::Expr buffer;
  ir::Exprs extents;
  schedule::Layout layout = {};
  /// The box's first corner; empty if that is the tensor's own.
  ir::Exprs origin = {};
  /// Where the box starts in the buffer.
  ir::Expr start = 0;
  /// If the box is a part of a larger one that the buffer holds: that one's extents, and the box's place in it.
  ir::Exprs room = {};
  ir::Exprs corner = {};
  /// Of a constant that the code for another CPU laid out, in place of `layout`.
  std::optional<Placing> placing = {};

  /// For a tensor of `part_extents` whose first element is at `place` in this one.
  Storage part(ir::Exprs part_extents, const ir::Exprs& place) const;

  ir::Expr offset(const ir::Exprs& indices) const;
  /// The conditions under which `indices` are in the box.
  ir::Exprs bounds(const ir::Exprs& indices) const;
  /// Of the box alone, in elements. A negative extent, which the call will refuse, counts as zero.
  ir::Expr size() const;
};

}  // namespace tdsl::lowering
