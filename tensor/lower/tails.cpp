// Tiles for the rows that are left over. A guarded tile would cost more than a whole one, however few rows there were.
// A number that is known gets one tile, and an open one a tile for each of its bits:
//
//   if rows >= 6 { 6 rows } else { if rows & 4 { 4 rows };  if rows & 2 { 2 rows };  if rows & 1 { 1 row } }
#include <algorithm>
#include <bit>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/lower/tile.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Stmt;

Stmt build_rows(const NestState& nest, const Tile& tile, const LoopSpace::Tail& tail, Expr first, int64_t count) {
  const Expr row = nest.space.levels()[tail.level].index;
  const Expr index = nest.context.module.indices()(row.symbol()->name, 0, count, row.symbol()->depth, 1);
  const auto moved = [&](Expr e) { return ir::simplify(ir::substitute(e, {row}, {first + index})); };
  NestState part = nest;
  part.space = nest.space.within(tail, first, index);
  part.packed.clear();
  for (const auto& [read, load] : nest.packed) part.packed.emplace(moved(read), moved(load));
  return Tile(part, tile).build();
}

}  // namespace

Stmt build_tiles(NestState& nest, Tile& tile) {
  const std::vector<Level>& levels = nest.space.levels();
  const bool has_loop =
      !std::all_of(levels.begin() + nest.space.tile(), levels.end(), std::mem_fn(&Level::is_expanded));
  const std::optional<LoopSpace::Tail> tail = has_loop && !tile.is_running() ? nest.space.tail() : std::nullopt;
  if (!tail) return tile.build();

  const Level& rows = levels[tail->level];
  const int64_t whole = rows.bound().int_value();
  const Stmt usual = build_rows(nest, tile, *tail, 0, whole);
  const Expr is_whole = ir::simplify(le(whole, tail->steps));
  if (tail->rest > 0) {
    const Stmt last = ir::stmt(ir::If{ir::simplify(lt(0, tail->steps)), build_rows(nest, tile, *tail, 0, tail->rest)});
    return ir::stmt(ir::If{is_whole, usual, last});
  }
  const Expr left = nest.context.module.indices()("left", 0, whole, rows.index.symbol()->depth, 2);
  ir::Stmts rest = {ir::stmt(ir::Let{left, ir::simplify(max(tail->steps, 0))})};
  for (auto count = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(whole - 1))); count > 0; count /= 2) {
    const Expr first = ir::simplify(left / (2 * count) * (2 * count));
    rest.push_back(
        ir::stmt(ir::If{ir::simplify(eq(left / count % 2, 1)), build_rows(nest, tile, *tail, first, count)}));
  }
  return ir::stmt(ir::If{is_whole, usual, ir::block(rest)});
}

}  // namespace tdsl::lowering
