#include "tensor/lower/def_context.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/lower/arguments.h"
#include "tensor/lower/conditions.h"
#include "tensor/lower/expression.h"
#include "tensor/lower/passes.h"
#include "tensor/rewrite/guard_reads.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

constexpr int64_t kMaxStackBytes = 2048;
constexpr int64_t kLeastSlab = 1024;
/// A bound on an extent past this comes from its type, not from the program, and is no size to plan for.
constexpr int64_t kLargestUsefulBound = int64_t{1} << 24;

bool reports(ir::Stmt root) {
  bool found = false;
  ir::visit(root, [&](ir::Stmt s) {
    found = found || std::ranges::any_of(expressions_of(s), [](Expr e) { return holds(e, ir::kChecks); });
  });
  return found;
}

/// Whether a nest is a few stores, which a call would cost more than.
bool is_tiny(ir::Stmt nest) {
  constexpr int64_t kMaxSize = 24;
  bool is_straight = true;
  ir::visit(nest, [&](ir::Stmt s) {
    const auto* loop = ir::as<ir::For>(s);
    is_straight &= loop != nullptr ? loop->kind == ir::LoopKind::Vectorized
                                   : ir::as<ir::Store>(s) != nullptr || ir::as<ir::Block>(s) != nullptr;
    is_straight &= std::ranges::none_of(expressions_of(s), [](Expr e) { return holds(e, ir::kChecks | ir::kLoops); });
  });
  return is_straight && code_size(nest) <= kMaxSize;
}

/// The outermost `Extent` nodes that `accept` takes, in the ranges of variables too.
void find_extents(Expr e, FunctionRef<bool(Expr)> accept, std::unordered_set<Expr>& seen, ir::Exprs& found) {
  if (!seen.insert(e).second) return;
  if (e.is(Op::Extent) && accept(e)) return found.push_back(e);
  for (const Expr operand : e.operands()) find_extents(operand, accept, seen, found);
}

Expr with_known_sizes(Expr e, const ir::ExprMap& sizes) {
  return sizes.empty() ? e : ir::simplify(ir::substitute(e, sizes));
}

}  // namespace

ir::Stmt allocate(Expr buffer, Expr count) {
  const std::optional<int64_t> known = ir::constant_value(count);
  if (!known || *known > kMaxStackBytes / size_of(buffer.dtype()))
    return ir::stmt(ir::Allocate{buffer, count, ir::Memory::Workspace});
  return ir::stmt(ir::Allocate{buffer, std::max<int64_t>(*known, 1), ir::Memory::Stack});
}

DefContext::DefContext(const schedule::Schedule& schedule, ModuleBuilder& module, Expr pool)
    : schedule(schedule), module(module), status(ir::variable("status", ir::Type::handle_to(i32))), pool(pool) {}

bool DefContext::is_stored(ir::Tensor tensor) const {
  return storage_.contains(tensor) || schedule.stage_of(tensor).is_folded();
}

const Storage& DefContext::storage_of(ir::Tensor tensor) {
  ensure(is_stored(tensor), "a tensor is computed before it is read");
  if (storage_.contains(tensor)) return storage_.at(tensor);
  if (const std::optional<SharedCopy> borrowed = module.borrowed(tensor)) {
    place(tensor, {.buffer = module.data_of(borrowed->contents, schedule.name_of(tensor)),
                   .extents = tensor->shape,
                   .placing = borrowed->placing});
  } else {
    const Arrangement copy = module.arrangements().agreed(tensor).value_or(Arrangement{tensor, schedule::Layout()});
    module.arrangements().add(tensor, copy);
    if (SharedCopies* shared = module.shared_copies()) shared->offer(tensor, copy.contents, copy.layout.value());
    place(tensor, {module.data_of(copy.contents, schedule.name_of(tensor)), tensor->shape, copy.layout.value()});
  }
  return storage_.at(tensor);
}

void DefContext::emit_kernel(ir::Stmt nest) {
  const bool repeats =
      std::ranges::any_of(blocks_, [](const HostBlock& block) { return static_cast<bool>(block.step); });
  const ir::Stmt plain = simplify_statements(nest);
  if (repeats && is_tiny(plain)) return emit(run_passes(plain, module.target(), module.options().verify));
  ir::Stmts lets;
  const ir::Stmt general = with_arguments(plain, lets);
  for (const ir::Stmt statement : lets) emit(statement);
  for (const ir::Stmt statement : module.call_kernel(general)) emit(statement);
  if (!reports(nest)) return;
  const Expr code = ir::load(status, 0);
  emit(ir::stmt(ir::Assert{eq(code, ir::integer(i32, ir::kOk)), code}));
}

ir::Stmt DefContext::nested_block(FunctionRef<void()> fill, Expr step) {
  blocks_.push_back({.step = step});
  fill();
  const ir::Stmt result = ir::block(blocks_.back().body);
  blocks_.pop_back();
  return result;
}

Expr DefContext::on_host(Expr e) {
  const Expr lowered =
      ExpressionLowering(*this)(e.is(Op::Extent) ? ir::extent_from(hoist_extents(e[0])) : hoist_extents(e));
  if (!holds(lowered, ir::kChecks | ir::kLoops)) return lowered;
  const Expr cell = ir::variable("value", ir::Type::handle_to(lowered.dtype()));
  emit(allocate(cell, 1));
  emit_kernel(ir::stmt(ir::Store{cell, 0, lowered}));
  return ir::load(cell, 0);
}

bool DefContext::is_host_value(Expr e) const {
  return std::ranges::all_of(ir::free_variables(e), [&](Expr variable) {
    return std::ranges::any_of(
        blocks_, [&](const HostBlock& block) { return block.step && block.step.symbol() == variable.symbol(); });
  });
}

Expr DefContext::known_variable(Expr extent) const {
  const Expr key = rewrite::without_checks(extent);
  for (const HostBlock& block : blocks_) {
    if (const auto known = block.extents.find(key); known != block.extents.end()) return known->second;
  }
  return {};
}

bool DefContext::is_hoisted(Expr e) const {
  bool hoisted = true;
  ir::visit(with_known_sizes(e, known_sizes), [&](Expr node) {
    hoisted &= node.is(Op::Extent) ? static_cast<bool>(known_variable(node)) : !node.is(Op::Read);
    return !node.is(Op::Extent);
  });
  return hoisted;
}

Expr DefContext::variable_for(Expr extent) {
  if (const Expr known = known_variable(extent)) return known;
  const Expr variable = ir::dimension("extent");
  const Expr value = on_host(holds(extent, ir::kChecks) ? extent : rewrite::guard_reads(extent, {}, 0));
  emit(ir::stmt(ir::Let{variable, value}));
  const int64_t most = ir::range_of(extent).hi;
  run_time_sizes[variable] = {0, most <= kLargestUsefulBound ? Expr(most) : Expr()};
  blocks_.back().extents.emplace(rewrite::without_checks(extent), variable);
  return variable;
}

Expr DefContext::hoist_extents(Expr e) {
  e = with_known_sizes(e, known_sizes);
  std::unordered_set<Expr> seen;
  ir::Exprs extents;
  find_extents(e, [&](Expr extent) { return is_host_value(extent); }, seen, extents);
  if (extents.empty()) return e;
  ir::ExprMap variables;
  for (const Expr extent : extents) variables.emplace(extent, variable_for(extent));
  return ir::simplify(ir::substitute(e, std::move(variables)));
}

ir::Exprs DefContext::hoist_slab(const Storage& storage, ir::Exprs indices) {
  const auto is_its_buffer = [&](ir::Tensor state) { return storage_.at(state).buffer == storage.buffer; };
  if (indices.size() < 3 || !indices[0].is(Op::Constant) || !std::ranges::any_of(schedule.def().states, is_its_buffer))
    return indices;
  const Expr count = storage.extents[0];
  if (ir::constant_value(count).value_or(0) < 2 || !is_true(ir::simplify(ir::in_bounds(indices[0], count))) ||
      ir::range_of(storage.size()).hi / count.int_value() < kLeastSlab)
    return indices;
  const Expr key = ir::load(storage.buffer, indices[0]);
  if (!known_variable(key)) {
    const Expr slab = blocks_.back().extents[key] = ir::index_variable("slab", 0, count);
    emit(ir::stmt(ir::Let{slab, indices[0]}));
  }
  indices[0] = known_variable(key);
  return indices;
}

ir::Exprs DefContext::shape_of(ir::Tensor tensor) {
  ir::Exprs shape;
  for (const Expr extent : tensor->shape) shape.push_back(hoist_extents(extent));
  return shape;
}

}  // namespace tdsl::lowering
