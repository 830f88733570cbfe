#include "tensor/ir/stmt.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

/// The one place that knows the parts of each kind of statement. Null parts are skipped.
void for_each_part(StmtNode& node, FunctionRef<void(Expr&)> on_expr, FunctionRef<void(Stmt&)> on_child) {
  const auto exprs = [&](auto&... parts) { ((parts ? on_expr(parts) : void()), ...); };
  if (auto* s = std::get_if<Block>(&node.kind)) {
    std::ranges::for_each(s->body, on_child);
  } else if (auto* s = std::get_if<Let>(&node.kind)) {
    exprs(s->variable, s->value);
  } else if (auto* s = std::get_if<Allocate>(&node.kind)) {
    exprs(s->buffer, s->count);
  } else if (auto* s = std::get_if<For>(&node.kind)) {
    exprs(s->extent, s->pool, s->proceed);
    on_child(s->body);
  } else if (auto* s = std::get_if<If>(&node.kind)) {
    exprs(s->condition);
    on_child(s->if_true);
    if (s->if_false != nullptr) on_child(s->if_false);
  } else if (auto* s = std::get_if<Store>(&node.kind)) {
    exprs(s->buffer, s->index, s->value, s->predicate);
  } else if (auto* s = std::get_if<Evaluate>(&node.kind)) {
    exprs(s->value);
  } else if (auto* s = std::get_if<Assert>(&node.kind)) {
    exprs(s->condition, s->code);
  } else if (auto* s = std::get_if<Call>(&node.kind)) {
    std::ranges::for_each(s->arguments, on_expr);
  }
}

bool binds_variable(Stmt s) { return as<Let>(s) != nullptr || as<Allocate>(s) != nullptr; }

}  // namespace

bool is_empty(Stmt s) { return s == nullptr || (as<Block>(s) != nullptr && as<Block>(s)->body.empty()); }

Stmt block(const Stmts& body) {
  Stmts merged;
  for (const Stmt s : body) {
    if (is_empty(s)) continue;
    const auto* inner = as<Block>(s);
    if (inner != nullptr && std::ranges::none_of(inner->body, binds_variable)) {
      merged.insert(merged.end(), inner->body.begin(), inner->body.end());
    } else {
      merged.push_back(s);
    }
  }
  if (merged.size() == 1 && !binds_variable(merged[0])) return merged[0];
  return stmt(Block{std::move(merged)});
}

Exprs expressions_of(Stmt s) {
  if (as<Block>(s) != nullptr) return {};
  Exprs found;
  StmtNode copy = *s;
  for_each_part(copy, [&](Expr& e) { found.push_back(e); }, [](Stmt&) {});
  return found;
}

Stmts children_of(Stmt s) {
  Stmts found;
  StmtNode copy = *s;
  for_each_part(copy, [](Expr&) {}, [&](Stmt& child) { found.push_back(child); });
  return found;
}

void visit(Stmt root, FunctionRef<void(Stmt)> enter) {
  enter(root);
  for (const Stmt child : children_of(root)) visit(child, enter);
}

Stmt map_parts(Stmt s, FunctionRef<Expr(Expr)> map_expr, FunctionRef<Stmt(Stmt)> map_child) {
  bool changed = false;
  const auto update = [&]<class T>(T& part, T mapped) { changed |= std::exchange(part, mapped) != mapped; };
  StmtNode copy = *s;
  for_each_part(copy, [&](Expr& e) { update(e, map_expr(e)); }, [&](Stmt& child) { update(child, map_child(child)); });
  if (!changed) return s;
  if (const auto* merged = std::get_if<Block>(&copy.kind)) return block(merged->body);
  return std::visit([](auto& kind) { return stmt(std::move(kind)); }, copy.kind);
}

Stmt map_expressions(Stmt root, FunctionRef<Expr(Expr)> map_expr) {
  return map_parts(root, map_expr, [&](Stmt child) { return map_expressions(child, map_expr); });
}

Stmt transform(Stmt root, FunctionRef<Stmt(Stmt)> rule) {
  return rule(map_parts(root, [](Expr e) { return e; }, [&](Stmt child) { return transform(child, rule); }));
}

Exprs unbound_variables(Stmt root) {
  Exprs used;
  std::unordered_set<Expr> seen;
  std::unordered_set<const Symbol*> bound;
  const auto on_node = [&](Expr e) {
    if (!seen.insert(e).second) return false;
    if (e.is(Op::Variable)) used.push_back(e);
    for (size_t i = 0; e.is(Op::Fold) && i < e.operands().size(); ++i) {
      if (binds(e, i)) bound.insert(e[i].symbol());
    }
    return true;
  };
  visit(root, [&](Stmt s) {
    if (const auto* loop = as<For>(s)) bound.insert(loop->index.symbol());
    if (const auto* let = as<Let>(s)) bound.insert(let->variable.symbol());
    if (const auto* allocate = as<Allocate>(s)) bound.insert(allocate->buffer.symbol());
    for (const Expr e : expressions_of(s)) visit(e, on_node);
  });
  std::erase_if(used, [&](Expr variable) { return bound.contains(variable.symbol()); });
  return used;
}

}  // namespace tdsl::ir
