#include "tensor/lower/storage.h"

#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/simplify.h"

namespace tdsl::lowering {
namespace {

ir::Exprs shifted(ir::Exprs indices, const ir::Exprs& by, int64_t sign) {
  for (size_t axis = 0; axis < by.size(); ++axis) indices[axis] = ir::simplify(indices[axis] + by[axis] * sign);
  return indices;
}

}  // namespace

Storage Storage::part(ir::Exprs part_extents, const ir::Exprs& place) const {
  return {buffer, std::move(part_extents), layout, {}, start, room.empty() ? extents : room, shifted(place, corner, 1)};
}

ir::Expr Storage::offset(const ir::Exprs& indices) const {
  if (placing) return placing->at(indices);
  const ir::Exprs places = shifted(shifted(indices, origin, -1), corner, 1);
  return ir::simplify(start + layout.offset(places, room.empty() ? extents : room));
}

ir::Exprs Storage::bounds(const ir::Exprs& indices) const {
  const ir::Exprs places = shifted(indices, origin, -1);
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
