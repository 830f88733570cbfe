#include "tensor/schedule/containment.h"

#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// The buffer is needed as soon as its first part is computed, wherever that is.
bool is_plain(const StageNode& stage) {
  return stage.as<ir::Compute>() != nullptr && stage.results().size() == 1 &&
         std::ranges::all_of(stage.results()[0]->shape, is_known_at_entry);
}

bool holds_at(const StageNode& whole, Expr element, ir::Tensor part, const Exprs& corner) {
  const Exprs own = ir::axes_over(part->shape);
  const ir::Facts facts;
  Exprs place;
  for (size_t axis = 0; axis < own.size(); ++axis) {
    place.push_back(ir::simplify(corner[axis] + own[axis]));
    if (!facts.proves(ir::in_bounds(place.back(), whole.results()[0]->shape[axis]))) return false;
  }
  return facts.simplify(ir::simplify(ir::substitute(element, whole.axes, place))) == ir::simplify(ir::read(part, own));
}

}  // namespace

bool is_known_at_entry(Expr e) {
  return !holds(e, ir::kReads | ir::kLoops | ir::kIndices | ir::kChecks) && ir::collect(e, Op::Extent).empty();
}

std::optional<Exprs> corner_in(const Schedule& schedule, const StageNode& part, const StageNode& whole) {
  if (!is_plain(part) || !is_plain(whole) || part.axes.size() != whole.axes.size()) return {};
  const Expr element = schedule.expand(whole.elements[0]);
  for (const Expr read : ir::collect(element, Op::Read)) {
    if (read.tensor() != part.results()[0]) continue;
    Exprs corner;
    for (size_t axis = 0; axis < whole.axes.size(); ++axis)
      corner.push_back(ir::simplify(whole.axes[axis] - read[axis]));
    if (std::ranges::all_of(corner, is_known_at_entry) && holds_at(whole, element, read.tensor(), corner))
      return corner;
  }
  return {};
}

}  // namespace tdsl::schedule
