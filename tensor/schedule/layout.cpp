#include "tensor/schedule/layout.h"

#include "tensor/arith/simplify.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;

Expr extent_of(const StorageAxis& stored, const ir::Exprs& extents) {
  Expr extent = extents[stored.axis];
  for (const auto [size, inner] : stored.cuts) extent = inner ? Expr(size) : ir::ceil_div(extent, size);
  return extent;
}

}  // namespace

Expr Layout::offset(const ir::Exprs& indices, const ir::Exprs& extents) const {
  Expr offset = 0;
  if (axes.empty()) {
    for (size_t axis = 0; axis < indices.size(); ++axis) offset = offset * extents[axis] + indices[axis];
  }
  for (const StorageAxis& stored : axes) {
    Expr index = indices[stored.axis];
    for (const auto [size, inner] : stored.cuts) index = inner ? index % size : index / size;
    offset = offset * extent_of(stored, extents) + index;
  }
  return ir::simplify(offset);
}

Expr Layout::size(const ir::Exprs& extents) const {
  ir::Exprs stored_extents;
  for (const StorageAxis& stored : axes) stored_extents.push_back(extent_of(stored, extents));
  return ir::product(axes.empty() ? extents : stored_extents);
}

}  // namespace tdsl::schedule
