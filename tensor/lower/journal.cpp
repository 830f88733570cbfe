#include "tensor/lower/journal.h"

#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/expression.h"
#include "tensor/lower/nest.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Stmt;

constexpr int64_t kAlignment = 64;

Expr handle(std::string_view name, DType type) { return ir::variable(name, ir::Type::handle_to(type)); }

/// It has the same value whether or not its checks hold, but reports none.
Expr silenced(Expr e) {
  return ir::simplify(ir::transform(e, [](Expr node) { return node.is(ir::Op::Require) ? node[0] : node; }));
}

}  // namespace

void Journals::begin_version() {
  for (Journal& journal : journals_) journal.length = 0;
}

void Journals::record(DefContext& context, const schedule::StageNode& scatter, Expr length) {
  const Storage storage = context.storage_of(scatter.results()[0]);
  auto journal = std::ranges::find(journals_, storage.buffer, &Journal::state);
  if (journal == journals_.end()) {
    journal = journals_.insert(
        journal, {storage.buffer, handle("noted", i64), handle("places", i64), handle("old", storage.buffer.dtype())});
  }
  journal->length = ir::simplify(journal->length + length);
  journal->capacity = ir::simplify(max(journal->capacity, journal->length));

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
  const Expr place = storage.offset(indices);

  const Expr first = ir::variable("first", i64);
  const Expr entry = first + linear_index(loops);
  Stmt nest = ir::block({ir::stmt(ir::Store{journal->places, entry, select(is_inside, place, Expr(-1))}),
                         ir::stmt(ir::Store{journal->values, entry, ir::load(storage.buffer, place, is_inside)})});
  for (size_t i = loops.size(); i-- > 0;)
    nest = ir::stmt(ir::For{loops[i], loops[i].extent(), ir::LoopKind::Serial, nest});
  context.emit(ir::stmt(ir::Let{first, ir::load(journal->count, 0)}));
  context.emit_kernel(nest);
  context.emit(ir::stmt(ir::Store{journal->count, 0, first + points}));
}

std::vector<std::pair<Expr, Expr>> Journals::layout() const {
  std::vector<std::pair<Expr, Expr>> offsets;
  Expr end = 0;
  for (const Journal& journal : journals_) {
    for (const Expr buffer : {journal.count, journal.places, journal.values}) {
      offsets.emplace_back(buffer, end);
      const Expr bytes = (buffer == journal.count ? Expr(1) : journal.capacity) * size_of(buffer.dtype());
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
  for (const Journal& journal : journals_) statements.push_back(ir::stmt(ir::Store{journal.count, 0, 0}));
  statements.push_back(body);
  return ir::block(statements);
}

Stmt Journals::undo(Expr workspace) const {
  ir::Stmts statements = bindings(workspace);
  for (const Journal& journal : journals_) {
    const Expr count = ir::variable("count", i64);
    const Expr back = ir::index_variable("back", 0, count);
    const Expr entry = count - 1 - back;
    const Expr place = ir::load(journal.places, entry);
    const Stmt restore = ir::stmt(ir::Store{journal.state, place, ir::load(journal.values, entry), le(0, place)});
    statements.push_back(ir::stmt(ir::Let{count, ir::load(journal.count, 0)}));
    statements.push_back(ir::stmt(ir::For{back, count, ir::LoopKind::Serial, restore}));
  }
  return ir::block(statements);
}

}  // namespace tdsl::lowering
