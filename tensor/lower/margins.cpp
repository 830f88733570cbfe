#include "tensor/lower/margins.h"

#include <algorithm>

#include "tensor/arith/simplify.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;

constexpr size_t kMaxBoxes = 8;

/// From `first` up to `end`, which is left out.
struct Stretch {
  Expr first;
  Expr end;
};
using Box = std::vector<Stretch>;

bool is_empty(const Stretch& stretch) { return ir::Facts().proves(le(stretch.end, stretch.first)); }

Expr clamped(Expr e, Expr least, Expr most) { return ir::Facts().simplify(ir::simplify(max(min(e, most), least))); }

/// Adds what `box` has outside `part`: along each axis in turn, the slabs before and after it.
void add_difference(const Box& box, const schedule::StageNode& part, std::vector<Box>& boxes) {
  const ir::Exprs& corner = part.computed().container.value().corner;
  Box common;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    const Expr first = clamped(corner[axis], box[axis].first, box[axis].end);
    common.push_back({first, clamped(corner[axis] + part.results()[0]->shape[axis], first, box[axis].end)});
  }
  if (std::ranges::any_of(common, is_empty)) return boxes.push_back(box);
  Box rest = box;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    for (const Stretch slab :
         {Stretch{box[axis].first, common[axis].first}, Stretch{common[axis].end, box[axis].end}}) {
      if (!is_empty(slab)) boxes.emplace_back(rest)[axis] = slab;
    }
    rest[axis] = common[axis];
  }
}

}  // namespace

std::vector<std::vector<Span>> margins_of(const schedule::StageNode& stage) {
  if (stage.computed().parts.empty()) return {{}};
  const ir::Exprs& shape = stage.results()[0]->shape;
  std::vector<Box> boxes(1);
  for (const Expr extent : shape) boxes[0].push_back({0, extent});
  for (const schedule::StageNode* part : stage.computed().parts) {
    std::vector<Box> smaller;
    for (const Box& box : boxes) add_difference(box, *part, smaller);
    if (smaller.size() <= kMaxBoxes) boxes = std::move(smaller);
  }

  std::vector<std::vector<Span>> margins;
  for (const Box& box : boxes) {
    std::vector<Span>& spans = margins.emplace_back();
    for (size_t axis = 0; axis < box.size(); ++axis) {
      const Expr count = ir::simplify(box[axis].end - box[axis].first);
      const bool is_narrow = ir::constant_value(count) || !ir::constant_value(shape[axis]);
      spans.push_back(count == shape[axis] ? Span() : Span{box[axis].first, count, is_narrow ? count : shape[axis]});
    }
  }
  return margins;
}

}  // namespace tdsl::lowering
