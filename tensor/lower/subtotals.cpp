// The tile of a scaled dot product, which adds up the integers of a block before it scales them.
//
//   for block { subtotal = 0;  for word { subtotal += dot(...) };  acc += f32(subtotal) * scale }
#include "tensor/arith/simplify.h"
#include "tensor/lower/tile.h"
#include "tensor/schedule/scaled_dot.h"

namespace tdsl::lowering {

using ir::Expr;
using ir::Stmt;
using schedule::Accumulator;

Stmt Tile::accumulate_by_blocks(const Buffers& cells, Expr index) {
  const LoopSpace& space = nest_.space;
  const std::vector<Level>& levels = space.levels();
  const Accumulator& accumulator = nest_.body.accumulators[0];
  if (cells.size() != 1 || accumulator.reducer != ir::Reducer::Sum || kept_ != outputs_) return nullptr;
  const std::optional<schedule::ScaledDot> scaled = schedule::ScaledDot::of(space.at_point(accumulator.term));
  if (!scaled) return nullptr;
  int first = space.size();
  int64_t steps = 1;
  for (int level = space.size(); level-- > space.tile();) {
    if (!levels[level].reduces) continue;
    const int64_t count = ir::constant_value(levels[level].bound()).value_or(INT32_MAX);
    if (steps * count > schedule::ScaledDot::kMostSteps || !scaled->is_steady_along(levels[level].index) ||
        depends_on(space.term_guard(), levels[level].index))
      break;
    first = level;
    steps *= count;
  }
  if (steps == 1) return nullptr;

  ExpressionLowering lower = nest_.lowering_inside(space.size());
  const Need outer = Need{.is_speculative = nest_.body.is_guarded}.narrowed(space.element_guard());
  const Expr live = lower(space.term_guard(), {outer.where, true});
  const Need need = outer.narrowed(live);
  const Expr subtotals = ir::variable("subtotal", ir::Type::handle_to(i32));
  const Expr subtotal = ir::load(subtotals, index);
  const Expr dot = values_.emplace_back(lower(scaled->dot(), need));
  const Expr before = ir::load(cells[0][0], index);
  Expr after = before;
  for (const Expr part : scaled->summands(subtotal, steps)) after = after + values_.emplace_back(lower(part, need));

  const Stmt step = wrap(outputs_, ir::stmt(ir::Store{subtotals, index, subtotal + dot}));
  const Stmt block = ir::block({
      ir::stmt(ir::Allocate{subtotals, ir::product(ir::extents_of(indices_of(outputs_))), ir::Memory::Stack}),
      wrap(outputs_, ir::stmt(ir::Store{subtotals, index, ir::integer(i32, 0)})),
      loops_from(
          first, [&](int level) { return levels[level].reduces; }, step),
      wrap(outputs_, ir::stmt(ir::Store{cells[0][0], index, select(live, after, before)})),
  });
  return loops_from(space.tile(), [&](int level) { return levels[level].reduces && level < first; }, block);
}

}  // namespace tdsl::lowering
