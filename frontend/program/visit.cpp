#include "frontend/program/visit.h"

namespace tdsl::syntax {
namespace {

void for_each_bound(const std::vector<Binder>& binders, FunctionRef<void(const Expr&)> visit) {
  for (const Binder& binder : binders) {
    for (const Expr& bound : binder.bounds) visit(bound);
  }
}

void for_each_part(const Statement& statement, FunctionRef<void(const Expr&)> visit) {
  if (statement.binders) for_each_bound(*statement.binders, visit);
  visit(statement.value);
  if (!statement.type) return;
  for (const Expr& extent : statement.type->shape) visit(extent);
}

void for_each_named_axis(const std::vector<Binder>& binders, FunctionRef<void(const Name&)> visit) {
  for (const Binder& binder : binders) {
    if (binder.bounds.empty()) visit(binder.name);
  }
}

}  // namespace

void for_each_part(const Expr& expr, FunctionRef<void(const Expr&)> visit) {
  for_each_bound(expr.binders, visit);
  for (const Statement& statement : expr.statements) for_each_part(statement, visit);
  for (const Expr& operand : expr.operands) visit(operand);
}

void for_each_use(const Expr& expr, FunctionRef<void(const Name&)> visit) {
  if (expr.kind == Expr::Kind::Name) visit(expr.word);
  for_each_named_axis(expr.binders, visit);
  for (const Statement& statement : expr.statements) {
    if (statement.binders) for_each_named_axis(*statement.binders, visit);
  }
  for_each_part(expr, [&](const Expr& part) { for_each_use(part, visit); });
}

void for_each_use(const Statement& statement, FunctionRef<void(const Name&)> visit) {
  if (statement.binders) for_each_named_axis(*statement.binders, visit);
  for_each_part(statement, [&](const Expr& part) { for_each_use(part, visit); });
}

}  // namespace tdsl::syntax
