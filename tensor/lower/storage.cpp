#include "tensor/lower/storage.h"

#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/simplify.h"

namespace tdsl::lowering {
namespace {

ir::Exprs relative(ir::Exprs indices, const ir::Exprs& origin) {
  for (size_t axis = 0; axis < origin.size(); ++axis) indices[axis] = ir::simplify(indices[axis] - origin[axis]);
  return indices;
}

}  // namespace

ir::Expr Storage::offset(const ir::Exprs& indices) const {
  return ir::simplify(start + layout.offset(relative(indices, origin), extents));
}

ir::Exprs Storage::bounds(const ir::Exprs& indices) const {
  const ir::Exprs places = relative(indices, origin);
  ir::Exprs conditions;
  for (size_t axis = 0; axis < places.size(); ++axis) {
    std::ranges::copy(ir::conjuncts(ir::in_bounds(places[axis], extents[axis])), std::back_inserter(conditions));
  }
  return conditions;
}

ir::Expr Storage::size() const {
  ir::Exprs clamped;
  for (const ir::Expr extent : extents) clamped.push_back(ir::simplify(max(extent, 0)));
  return layout.size(clamped);
}

}  // namespace tdsl::lowering
