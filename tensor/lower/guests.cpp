// compute_at: computing, inside a loop, just the part of a producer that the rest of the loop needs.
#include <algorithm>
#include <bit>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/lower/nest.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using schedule::Box;
using schedule::StageNode;
using schedule::Stages;

/// The stages attached at or inside a level, at any depth, consumers first.
Stages stages_inside(const NestState& nest, int level) {
  Stages inside;
  for (StageNode* guest : nest.stage.loops().guests) {
    if (nest.space.level_of(guest->host_loop()) >= level) inside.push_back(guest);
  }
  for (size_t i = 0; i < inside.size(); ++i) {
    if (inside[i]->is_open()) std::ranges::copy(inside[i]->loops().guests, std::back_inserter(inside));
  }
  std::erase_if(inside, [](const StageNode* stage) { return !stage->is_live(); });
  std::ranges::sort(inside, std::greater(), &StageNode::rank);
  return inside;
}

Box whole_box(const StageNode& stage) {
  Box box;
  for (const Expr extent : stage.results()[0]->shape) box.push_back({0, ir::simplify(extent - 1)});
  return box;
}

/// Widens a box to whole vectors, which keeps its rows aligned and spares each a masked tail.
void round_to_vectors(const StageNode& stage, Box& box) {
  for (const schedule::Relation& split : stage.loops().nest.relations) {
    const schedule::NestLoop& lanes = stage.loops().nest.loops[split.inner];
    if (!split.size || lanes.kind != ir::LoopKind::Vectorized || lanes.reduces || !std::has_single_bit(lanes.axes))
      continue;
    ir::Interval& range = box[std::countr_zero(lanes.axes)];
    const std::optional<int64_t> width = ir::Facts().upper_bound(range.hi - range.lo + 1);
    if (width > *split.size && *width % *split.size != 0)
      range.hi = ir::simplify(range.lo + ir::ceil_div(*width, *split.size) * *split.size - 1);
  }
}

schedule::Boxes infer_boxes(const NestState& nest, int level, const Stages& inside) {
  const schedule::Schedule& schedule = nest.context.schedule;
  ir::Intervals varying;
  for (const Expr index : nest.space.inside(level)) varying.try_emplace(index);
  ir::Exprs expressions;
  for (const Expr e : nest.body.expressions()) expressions.push_back(schedule.expand(nest.space.at_reached_point(e)));

  schedule::Boxes boxes;
  add_reads(schedule, expressions, std::move(varying), boxes);
  for (const StageNode* stage : inside) {
    round_to_vectors(*stage, boxes.try_emplace(stage, whole_box(*stage)).first->second);
    add_reads_of(schedule, *stage, boxes);
  }
  return boxes;
}

/// Computes `box` of a guest, or as much of it as exists, into a buffer of its own.
ir::Stmts compute_box(NestState& nest, int level, const StageNode& guest, const Box& box) {
  DefContext& context = nest.context;
  const ir::Facts facts = nest.space.facts_inside(level, nest.facts);
  const ir::Exprs shape = context.shape_of(guest.results()[0]);
  Storage storage{.layout = guest.layout()};
  std::vector<Span> spans;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr lo = context.hoist_extents(box[axis].lo);
    const Expr hi = context.hoist_extents(box[axis].hi);
    Expr first = max(lo, 0);
    Expr last = min(hi, shape[axis] - 1);
    // Its own producers further out hold only what those loops allowed for.
    for (const Box& outer : context.outer_boxes[&guest]) {
      first = max(first, context.hoist_extents(outer[axis].lo));
      last = min(last, context.hoist_extents(outer[axis].hi));
    }
    const std::optional<int64_t> width = ir::Facts().upper_bound(hi - lo + 1);
    const bool is_part = width && *width < ir::range_of(shape[axis]).hi;
    storage.origin.push_back(is_part ? lo : Expr(0));
    storage.extents.push_back(is_part ? Expr(std::max<int64_t>(*width, 0)) : shape[axis]);
    first = facts.simplify(first);
    spans.push_back({first, facts.simplify(last - first + 1), storage.extents.back()});
  }

  ir::Stmts statements;
  for (const ir::Tensor result : guest.results()) {
    storage.buffer = ir::variable(context.schedule.name_of(result), ir::Type::handle_to(result->dtype));
    // A microcontroller's stack is small, and a budget should count the piece.
    statements.push_back(context.module.saves_memory()
                             ? ir::stmt(ir::Allocate{storage.buffer, storage.size(), ir::Memory::Workspace})
                             : allocate(storage.buffer, storage.size()));
    context.place(result, storage);
  }
  const int depth = nest.space.levels().empty() ? 0 : nest.space.levels().back().index.symbol()->depth;
  statements.push_back(build_nest(context, guest, std::move(spans), facts, depth));
  return statements;
}

}  // namespace

ir::Stmts attach_guests(NestState& nest, int level) {
  const auto is_here = [&](const StageNode* stage) {
    return stage->host() == &nest.stage && nest.space.level_of(stage->host_loop()) == level;
  };
  if (std::ranges::none_of(nest.stage.loops().guests, is_here)) return {};
  const Stages inside = stages_inside(nest, level);
  const schedule::Boxes boxes = infer_boxes(nest, level, inside);
  for (const StageNode* stage : inside) {
    if (!is_here(stage)) nest.context.outer_boxes[stage].push_back(boxes.at(stage));
  }
  ir::Stmts statements;
  for (size_t i = inside.size(); i-- > 0;) {
    if (is_here(inside[i]))
      std::ranges::copy(compute_box(nest, level, *inside[i], boxes.at(inside[i])), std::back_inserter(statements));
  }
  return statements;
}

}  // namespace tdsl::lowering
