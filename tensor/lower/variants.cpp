#include "tensor/lower/variants.h"

#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/entry.h"

namespace tdsl::lowering {
namespace {

ir::Entry joined(ir::Module& module, const std::vector<ir::Entry>& variants) {
  ir::Entry entry = variants[0];
  entry.notes.clear();
  for (const ir::Entry& own : variants) {
    entry.workspace_bytes = ir::simplify(max(entry.workspace_bytes, own.workspace_bytes));
    if (own.workspace_room) entry.workspace_room = own.workspace_room;
  }

  const ir::Expr variant = ir::variable("variant", i32);
  ir::Stmts calls;
  ir::Stmts undoings;
  for (int64_t position = 0; const ir::Entry& own : variants) {
    ir::Entry given = entry;
    if (!own.workspace_room) given.workspace_room = {};
    if (own.timings) given.timings = ir::address_of(entry.timings, std::ssize(entry.notes), i64);
    entry.notes.insert(entry.notes.end(), own.notes.begin(), own.notes.end());
    const ir::Expr is_chosen = eq(variant, ir::integer(i32, position++));
    calls.push_back(ir::stmt(ir::If{is_chosen, ir::stmt(ir::Call{own.function, parameters_of(given)})}));
    if (!own.undo.empty())
      undoings.push_back(ir::stmt(ir::If{is_chosen, ir::stmt(ir::Call{own.undo, parameters_of(given)})}));
  }

  entry.variant = variant;
  entry.function += "_any";
  module.functions.push_back({entry.function, parameters_of(entry), ir::block(calls)});
  if (undoings.empty()) return entry;
  entry.undo = entry.function + "_undo";
  module.functions.push_back({entry.undo, parameters_of(entry), ir::block(undoings)});
  return entry;
}

}  // namespace

void join_variants(ir::Module& module, size_t count) {
  if (count == 1) return;
  const std::vector<ir::Entry> all = std::exchange(module.entries, {});
  const size_t defs = all.size() / count;
  for (size_t def = 0; def < defs; ++def) {
    std::vector<ir::Entry> variants;
    for (size_t i = def; i < all.size(); i += defs) variants.push_back(all[i]);
    module.entries.push_back(joined(module, variants));
  }
}

}  // namespace tdsl::lowering
