#include "tensor/reference/guards.h"

#include <algorithm>

namespace tdsl::reference {

Column Guards::needed_among(const Column& points) {
  if (guards_.empty() || !box_.has(points, true)) return points;
  // Most often one guard rules them all out. To rely on it alone lets the value be remembered for longer.
  for (int at = depth(); at > 0; --at) {
    Column left = box_.binary(ir::Op::And, points, guards_[at - 1].condition);
    if (box_.has(left, true)) continue;
    rely_on(between(at, at));
    return left;
  }
  Column left = points;
  for (const Guard& guard : guards_) left = box_.binary(ir::Op::And, left, guard.condition);
  rely_on(between(1, depth()));
  return left;
}

void Guards::rely_on(const Reliance& reliance) {
  const int outermost = std::min(noted_.outermost, reliance.outermost);
  if (reliance.innermost > noted_.innermost) noted_ = reliance;
  noted_.outermost = outermost;
}

bool Guards::still_hold(const Reliance& reliance) const {
  return reliance.innermost == 0 ||
         (reliance.innermost <= depth() && guards_[reliance.innermost - 1].serial == reliance.serial);
}

void Guards::leave() {
  guards_.pop_back();
  if (noted_.innermost > depth()) noted_ = noted_.outermost > depth() ? Reliance{} : between(noted_.outermost, depth());
}

}  // namespace tdsl::reference
