#include "tensor/lower/journal.h"

#include <algorithm>
#include <numeric>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/expression.h"
#include "tensor/lower/nest.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Stmt;

constexpr int64_t kAlignment = 64;
/// A place is noted as `(offset + 1) * kLongestRun + length - 1`. The offset is -1 for a write that was not made.
constexpr int64_t kLongestRun = 1024;

Expr handle(std::string_view name, DType type) { return ir::variable(name, ir::Type::handle_to(type)); }

/// It has the same value whether or not its checks hold, but reports none.
Expr silenced(Expr e) {
  return ir::simplify(ir::transform(e, [](Expr node) { return node.is(ir::Op::Require) ? node[0] : node; }));
}

/// How many neighbouring elements the scatter's last axis writes, which are then in bounds together or not at all.
int64_t run_of(const schedule::StageNode& scatter, const Storage& storage) {
  if (scatter.axes.empty() || storage.extents.empty()) return 1;
  const Expr last = scatter.axes.back();
  const auto indices = std::span(scatter.elements).first(storage.extents.size());
  const int64_t count = ir::constant_value(last.extent()).value_or(0);
  const bool is_row = indices.back() == last && is_true(ir::simplify(ir::in_bounds(last, storage.extents.back()))) &&
                      std::none_of(indices.begin(), indices.end() - 1, [&](Expr i) { return depends_on(i, last); });
  return is_row && count > 0 && count <= kLongestRun ? count : 1;
}

}  // namespace

void Journals::begin_version() {
  for (Journal& journal : journals_) journal.length = {0, 0};
}

void Journals::record(DefContext& context, const schedule::StageNode& scatter, Expr length) {
  const Storage storage = context.storage_of(scatter.results()[0]);
  auto journal = std::ranges::find(journals_, storage.buffer, &Journal::state);
  if (journal == journals_.end()) {
    journal = journals_.insert(
        journal, {storage.buffer, handle("noted", i64), handle("places", i64), handle("old", storage.buffer.dtype())});
  }
  const int64_t run = run_of(scatter, storage);
  for (const int part : {0, 1}) {
    journal->length[part] = ir::simplify(journal->length[part] + (part == 0 ? length / run : length));
    journal->capacity[part] = ir::simplify(max(journal->capacity[part], journal->length[part]));
  }

  Exprs loops;
  Exprs point;
  Expr points = 1;
  for (const Expr axis : scatter.axes) {
    loops.push_back(ir::index_variable(axis.symbol()->name, 0, axis.extent(), static_cast<int>(loops.size()) + 1));
    point.push_back(axis.first() + loops.back());
    points = points * max(axis.extent(), 0);
  }
  ExpressionLowering lower(context);
  Exprs indices;
  for (const Expr index : std::span(scatter.elements).first(storage.extents.size())) {
    const Expr whole = silenced(context.hoist_extents(context.schedule.expand(index)));
    indices.push_back(lower(ir::substitute(whole, scatter.axes, point)));
  }
  const Expr is_inside = ir::all_of(storage.bounds(indices));
  const Expr place = storage.offset(context.hoist_slab(storage, indices));

  const Expr first_place = ir::variable("first", i64);
  const Expr first_value = ir::variable("first", i64);
  Stmt nest = ir::stmt(
      ir::Store{journal->values, first_value + linear_index(loops), ir::load(storage.buffer, place, is_inside)});
  Expr noted = select(is_inside, place + 1, 0) * kLongestRun + (run - 1);
  if (run > 1) {
    // In whole vectors, as far as they divide it.
    const Expr column = loops.back();
    const int64_t lanes = std::gcd(run, int64_t{context.module.target().lanes(size_of(storage.buffer.dtype()))});
    const Expr part = ir::index_variable("part", 0, run / lanes, column.symbol()->depth);
    const Expr lane = ir::index_variable("lane", 0, lanes, column.symbol()->depth + 1);
    nest = substitute(nest, {{column, part * lanes + lane}});
    if (lanes > 1) nest = ir::stmt(ir::For{lane, lanes, ir::LoopKind::Vectorized, nest});
    nest = ir::stmt(ir::For{part, part.extent(), ir::LoopKind::Serial, nest});
    noted = ir::substitute(noted, {column}, {0});
    loops.pop_back();
  }
  nest = ir::block({ir::stmt(ir::Store{journal->places, first_place + linear_index(loops), noted}), nest});
  for (size_t i = loops.size(); i-- > 0;)
    nest = ir::stmt(ir::For{loops[i], loops[i].extent(), ir::LoopKind::Serial, nest});
  context.emit(ir::stmt(ir::Let{first_place, ir::load(journal->counts, 0)}));
  context.emit(ir::stmt(ir::Let{first_value, ir::load(journal->counts, 1)}));
  context.emit_kernel(nest);
  context.emit(ir::stmt(ir::Store{journal->counts, 0, first_place + points / run}));
  context.emit(ir::stmt(ir::Store{journal->counts, 1, first_value + points}));
}

std::vector<std::pair<Expr, Expr>> Journals::layout() const {
  std::vector<std::pair<Expr, Expr>> offsets;
  Expr end = 0;
  for (const Journal& journal : journals_) {
    for (const auto& [buffer, count] :
         {std::pair(journal.counts, Expr(2)), std::pair(journal.places, journal.capacity[0]),
          std::pair(journal.values, journal.capacity[1])}) {
      offsets.emplace_back(buffer, end);
      const Expr bytes = count * size_of(buffer.dtype());
      end = ir::simplify(end + ir::ceil_div(bytes, kAlignment) * kAlignment);
    }
  }
  offsets.emplace_back(Expr(), end);
  return offsets;
}

Expr Journals::bytes() const { return layout().back().second; }

ir::Stmts Journals::bindings(Expr workspace) const {
  ir::Stmts statements;
  for (const auto& [buffer, offset] : layout()) {
    if (buffer) statements.push_back(ir::stmt(ir::Let{buffer, ir::address_of(workspace, offset, buffer.dtype())}));
  }
  return statements;
}

Stmt Journals::around(Stmt body, Expr workspace) const {
  if (empty()) return body;
  ir::Stmts statements = bindings(workspace);
  for (const Journal& journal : journals_) {
    for (const int part : {0, 1}) statements.push_back(ir::stmt(ir::Store{journal.counts, part, 0}));
  }
  statements.push_back(body);
  return ir::block(statements);
}

Stmt Journals::undo(Expr workspace) const {
  ir::Stmts statements = bindings(workspace);
  for (const Journal& journal : journals_) {
    const Expr count = ir::variable("count", i64);
    const Expr back = ir::index_variable("back", 0, count);
    const Expr noted = ir::variable("noted", i64);
    const Expr first = ir::variable("first", i64);
    const Expr length = noted % kLongestRun + 1;
    const Expr step = ir::index_variable("step", 0, kLongestRun, 1);
    const Stmt restore = ir::stmt(ir::Store{journal.state, noted / kLongestRun - 1 + step,
                                            ir::load(journal.values, first + step), le(kLongestRun, noted)});
    const Stmt entry = ir::block({ir::stmt(ir::Let{noted, ir::load(journal.places, count - 1 - back)}),
                                  ir::stmt(ir::Let{first, ir::load(journal.counts, 1) - length}),
                                  ir::stmt(ir::For{step, length, ir::LoopKind::Serial, restore}),
                                  ir::stmt(ir::Store{journal.counts, 1, first})});
    statements.push_back(ir::stmt(ir::Let{count, ir::load(journal.counts, 0)}));
    statements.push_back(ir::stmt(ir::For{back, count, ir::LoopKind::Serial, entry}));
  }
  return ir::block(statements);
}

}  // namespace tdsl::lowering
