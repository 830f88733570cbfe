#include "tensor/lower/nest.h"

#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/lower/dots.h"
#include "tensor/lower/tile.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Stmt;
using ir::Stmts;

std::vector<schedule::LoopId> occupied_loops(const schedule::Schedule& schedule, const schedule::StageNode& stage) {
  std::vector<schedule::LoopId> loops;
  for (const schedule::StageNode* guest : stage.loops().guests) loops.push_back(guest->host_loop());
  for (const schedule::Staging& pack : stage.loops().packs) {
    if (!schedule.stage_of(pack.tensor).is_folded()) loops.push_back(pack.at);
  }
  return loops;
}

/// Whether the loop over `axis` runs whole and in order, just around a tile that holds all of the reduction.
bool steps_around_tile(const schedule::Nest& nest, schedule::LoopId axis, const LoopSpace& space) {
  if (nest.position(axis) < 0 || nest.loops[axis].kind != ir::LoopKind::Serial) return false;
  return space.level_of(axis) + 1 == space.tile() &&
         std::none_of(space.levels().begin(), space.levels().begin() + space.tile(), std::mem_fn(&Level::reduces));
}

/// The condition of a sparse stage, if `level` is the innermost that it uses.
Expr gate_at(const NestState& nest, int level) {
  const Expr element = nest.body.results[0];
  if (!ir::is_sparse(nest.stage.results()[0]) || !element.is(ir::Op::Select) || level < 0) return ir::truth(true);
  const Expr condition = nest.space.at_point(element[0]);
  const auto is_used = [&](Expr index) { return depends_on(condition, index); };
  const Expr own = nest.space.levels()[level].index;
  const bool is_here = std::ranges::none_of(nest.space.inside(level), is_used) &&
                       (is_used(own) || (level == 0 && !holds(condition, ir::kLoops)));
  // A condition that was inlined as a reduction is only known once the tile has run.
  const auto is_total = [&](const schedule::Accumulator& sum) { return is_used(sum.total); };
  if (!is_here || std::ranges::any_of(nest.body.accumulators, is_total)) return ir::truth(true);
  return nest.lowering_inside(level - 1)(condition, {.is_speculative = true});
}

/// Everything inside a level; inside -1 is the whole nest.
Stmt build_inside(NestState& nest, Tile& tile, int level) {
  Stmts body = attach_guests(nest, level);
  const Expr gate = gate_at(nest, level);
  std::ranges::copy(fill_packs(nest, level), std::back_inserter(body));
  if (tile.is_running() && level + 2 == nest.space.tile()) std::ranges::copy(tile.start(), std::back_inserter(body));
  const bool holds_tile = level + 1 == nest.space.tile();
  const Stmt inner = holds_tile ? build_tiles(nest, tile) : nest.loop(level + 1, build_inside(nest, tile, level + 1));
  std::ranges::copy(prefetches_at(nest, level, tile.values()), std::back_inserter(body));
  body.push_back(is_true(gate) ? inner : ir::stmt(ir::If{gate, inner}));

  const Expr guard = nest.lowering_inside(level - 1)(nest.space.guard_at(level));
  return is_true(guard) ? ir::block(body) : ir::stmt(ir::If{guard, ir::block(body)});
}

}  // namespace

Expr linear_index(const ir::Exprs& indices) {
  Expr linear = 0;
  for (const Expr index : indices) linear = linear * index.extent() + index;
  return ir::simplify(linear);
}

ExpressionLowering NestState::lowering_inside(int level) const {
  return ExpressionLowering(context, space.facts_inside(level, facts), space.lane(), packed);
}

Stmt NestState::loop(int level, Expr extent, Stmt inner) const {
  const Level& own = space.levels()[level];
  const Expr count = ExpressionLowering(context)(extent, {.is_speculative = true});
  return ir::stmt(
      ir::For{own.index, count, own.kind, inner, own.kind == ir::LoopKind::Parallel ? context.pool : Expr()});
}

Stmt NestState::loop(int level, Stmt inner) const { return loop(level, space.extent(level), inner); }

Stmt build_nest(DefContext& context, const schedule::StageNode& stage, std::vector<Span> spans, const ir::Facts& facts,
                int depth) {
  const auto is_packed = [&](ir::Tensor tensor) {
    return std::ranges::count(stage.loops().packs, tensor, &schedule::Staging::tensor) > 0 &&
           !holds(context.schedule.expand(ir::read(tensor, ir::axes_over(tensor->shape))), ir::kChecks);
  };
  schedule::Body body = stage.loops().body.mapped([&](Expr e) {
    return with_terms_in_order(context.hoist_extents(context.schedule.expand(e, is_packed)), context.module.target());
  });
  spans.resize(body.axes.size());
  const auto space_of = [&](const schedule::Body& own) {
    return LoopSpace(stage.loops().nest, own, spans, occupied_loops(context.schedule, stage),
                     context.module.target().lanes(4), depth, context.module.indices());
  };
  const std::optional<int> step = body.running_axis();
  const bool is_running =
      step && !spans[*step].bound && steps_around_tile(stage.loops().nest, *step, space_of(body.increments()));
  if (is_running) body = body.increments();
  NestState nest{context, stage, body, spans, space_of(body), facts};
  pack_constants(nest);

  Tile tile(nest, is_running);
  Stmts statements = tile.prologue();
  statements.push_back(build_inside(nest, tile, -1));
  statements.push_back(tile.epilogue());
  for (const schedule::StageNode* guest : stage.loops().guests) {
    for (const ir::Tensor result : guest->results()) context.forget(result);
  }
  return ir::block(statements);
}

}  // namespace tdsl::lowering
