// Statements: they name tensors, and are where what has been built is checked.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "tensor/arith/graph_map.h"
#include "tensor/ir/fail.h"
#include "tensor/value/bounds.h"
#include "tensor/value/internal.h"
#include "tensor/value/scope.h"

namespace tdsl {
namespace {

using ir::Expr;
using Kind = Value::Kind;

/// Integer arithmetic lower than this stays an expression, so that bounds on it stay in sight.
constexpr uint32_t kFormulaHeight = 32;

/// Whether a scalar is worth a tensor of its own, computed once.
bool deserves_tensor(Value value) {
  const Expr e = to_expr(value);
  if (value.is_untyped() || !holds(e, ir::kReads | ir::kLoops) || !ir::free_variables(e).empty()) return false;
  return !is_integer(e.dtype()) || holds(e, ir::kLoops) || e->height >= kFormulaHeight;
}

/// The tensor that a value is, if it is one of any rank.
ir::Tensor tensor_in(Value value) {
  if (value.kind() != Kind::Scalar) return value.kind() == Kind::Tensor ? value.node()->tensor : nullptr;
  const Expr e = to_expr(value);
  return e.is(ir::Op::Read) && e.operands().empty() ? e.tensor() : nullptr;
}

void add_roots(Value value, ir::Tensors& roots) {
  if (value.kind() == Kind::Tensor) roots.push_back(value.node()->tensor);
  if (value.kind() == Kind::Scalar) std::ranges::copy(ir::tensors_read(to_expr(value)), std::back_inserter(roots));
  if (value.kind() != Kind::Tuple && value.kind() != Kind::List) return;
  for (const Value item : value.node()->items) add_roots(item, roots);
}

/// Checks those of a statement's operations that run whenever it does.
void check_reads(const std::vector<const ir::Operation*>& operations, const ir::Tensors& roots) {
  std::unordered_set<const ir::Operation*> certain;
  for (const ir::Tensor root : roots) certain.insert(root->producer);
  for (size_t i = operations.size(); i-- > 0;) {
    const ir::Operation* operation = operations[i];
    const auto* loop = ir::as<ir::Loop>(operation);
    const bool may_skip = ir::as<ir::Branch>(operation) != nullptr || (loop != nullptr && !is_true(loop->proceed));
    if (may_skip || !certain.contains(operation)) continue;
    for (const ir::Tensor operand : operation->operands) certain.insert(operand->producer);
  }
  for (const ir::Operation* operation : operations) {
    if (certain.contains(operation)) refuse_bad_reads(operation);
  }
}

void give_paths(const std::vector<const ir::Operation*>& operations, std::string_view name, ir::Tensor own, int line) {
  std::unordered_map<std::string, int> uses;
  for (const ir::Operation* operation : operations) {
    if (operation->line == 0) operation->line = line;
    for (const ir::Tensor result : operation->results) {
      const int count = result == own ? 1 : ++uses[result->label];
      result->name = fmt::format("{}/{}{}", name, result->label, count > 1 ? fmt::format(".{}", count) : "");
    }
  }
}

}  // namespace

Value let(std::string_view name, Value value, int line) {
  if (value.kind() == Kind::Tensor && !value.node()->tensor->producer->is_constant) value = settle(value);
  if (value.kind() == Kind::Scalar && deserves_tensor(value)) value = wrap(to_tensor(value));

  ir::Tensors roots;
  add_roots(value, roots);
  const auto is_named = [](const ir::Operation* operation) { return !operation->results[0]->name.empty(); };
  const std::vector<const ir::Operation*> operations = ir::operations_of(roots, is_named);
  const ir::Tensor own = tensor_in(value);
  try {
    if (!OpenBody::is_any_open()) {
      if (value.kind() == Kind::Scalar) refuse_bad_reads(to_expr(value));
      check_reads(operations, roots);
    }
  } catch (Error& error) {
    error.statement = name;
    throw;
  }

  give_paths(operations, name, own, line);
  if (own != nullptr && std::ranges::count(own->aliases, name) == 0) {
    own->aliases.emplace_back(name);
    own->name = own->aliases[0];
  }
  return value;
}

Value local(std::string_view label, Value value) {
  if (const ir::Tensor tensor = tensor_in(value); tensor != nullptr && tensor->name.empty()) tensor->label = label;
  return value;
}

}  // namespace tdsl
