#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// The time to lower one kernel grows with the square of its pieces, and no more than these are computed in place.
constexpr int64_t kMaxPieces = 64;

bool cuts(Expr e, Expr axis) {
  return e.is(Op::Select) && e[0].is(Op::Lt) && e[0][0] == axis && !holds(e[0][1], ir::kIndices | ir::kReads);
}

/// Counts no further than it must to tell that there are too many.
int64_t count_pieces(Expr e, Expr axis, int64_t counted = 0) {
  return cuts(e, axis) && counted <= kMaxPieces ? count_pieces(e[2], axis, count_pieces(e[1], axis, counted))
                                                : counted + 1;
}

/// `e`, which is needed from `first` up to `end`.
Expr parted(Expr e, Expr axis, Expr first, Expr end, const Definition& definition) {
  if (!cuts(e, axis)) return e;
  const Expr middle = e[0][1];
  if (count_pieces(e, axis) > kMaxPieces) {
    if (!ir::Facts().proves(ir::simplify(both(le(first, middle), le(middle, end))))) return e;
    const Expr before = parted(e[1], axis, first, middle, definition);
    return select(e[0], before, parted(e[2], axis, middle, end, definition));
  }
  const Expr own = ir::index_variable(axis.symbol()->name, 0, ir::simplify(end - first));
  Exprs axes = definition.axes;
  Exprs indices = definition.axes;
  std::ranges::replace(axes, axis, own);
  std::ranges::replace(indices, axis, axis - first);
  const Expr element = ir::simplify(ir::substitute(e, {axis}, {own + first}));
  return ir::read(ir::make_compute("part", axes, element, definition.requirements), indices);
}

}  // namespace

/// Joins very many pieces in steps, so that no kernel holds them all. The parts can be stored in place.
///
///   concat(x0, ..., x999)   becomes   concat(concat(x0, ..., x61), ..., concat(x937, ..., x999))
std::optional<Exprs> join_in_parts(const Definition& definition) {
  if (definition.elements.size() != 1) return {};
  Expr element = definition.elements[0];
  for (const Expr axis : definition.axes) {
    for (Expr before; element != before && count_pieces(element, axis) > kMaxPieces;) {
      before = element;
      element = ir::simplify(parted(element, axis, 0, axis.extent(), definition));
    }
  }
  return element == definition.elements[0] ? std::nullopt : std::optional(Exprs{element});
}

}  // namespace tdsl::rewrite
