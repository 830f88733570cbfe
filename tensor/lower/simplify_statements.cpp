#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Stmt;

Stmt simplified(Stmt s, FunctionRef<Expr(Expr)> map) {
  const auto inner = [&](Stmt child) { return child == nullptr ? ir::block({}) : simplified(child, map); };
  if (const auto* branch = ir::as<ir::If>(s)) {
    if (const Expr condition = map(branch->condition); condition.is(ir::Op::Constant))
      return inner(is_true(condition) ? branch->if_true : branch->if_false);
  }
  if (const auto* store = ir::as<ir::Store>(s); store != nullptr && is_false(map(store->predicate)))
    return ir::block({});
  if (const auto* check = ir::as<ir::Assert>(s); check != nullptr && is_true(map(check->condition)))
    return ir::block({});
  if (const auto* loop = ir::as<ir::For>(s); loop != nullptr && ir::range_of(map(loop->extent)).hi <= 0)
    return ir::block({});

  s = map_parts(s, map, inner);
  if (const auto* store = ir::as<ir::Store>(s);
      store != nullptr && store->value.is(ir::Op::Load) && store->value == ir::load(store->buffer, store->index))
    return ir::block({});
  const auto* loop = ir::as<ir::For>(s);
  if (loop == nullptr) return s;
  if (ir::is_empty(loop->body)) return loop->body;
  return loop->extent == 1 && !loop->proceed ? substitute(loop->body, {{loop->index, 0}}) : s;
}

}  // namespace

Stmt simplify_statements(Stmt root) {
  return simplified(root, [](Expr e) { return ir::simplify(e); });
}

Stmt substitute(Stmt root, ir::ExprMap replacements) {
  return simplified(
      root, [&](Expr e) { return ir::simplify(ir::transform(e, [](Expr node) { return node; }, replacements)); });
}

}  // namespace tdsl::lowering
