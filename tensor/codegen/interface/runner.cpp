#include "tensor/codegen/interface/runner.h"

#include <algorithm>
#include <unordered_set>

#include "tdsl/runtime.h"
#include "tensor/codegen/interface/overlap.h"
#include "tensor/codegen/interface/statements.h"
#include "tensor/codegen/interface/variants.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/visit.h"

namespace tdsl::codegen {
namespace {

/// A workspace up to this size is on the stack, which costs a call nothing.
constexpr int64_t kMaxStackWorkspace = 16 << 10;

const ir::Function& function_of(const ir::Module& module, const ir::Entry& entry) {
  const auto found = std::find_if(module.functions.rbegin(), module.functions.rend(),
                                  [&](const ir::Function& function) { return function.name == entry.function; });
  ensure(found != module.functions.rend(), "an entry has a function");
  return *found;
}

std::optional<int64_t> fixed_workspace(const ir::Entry& entry) {
  return entry.workspace_room ? std::nullopt : ir::constant_value(entry.workspace_bytes);
}

Expr acquire(Expr bytes_handle) { return invoke("tdsl_workspace_acquire", ir::Type::handle_to(u8), {bytes_handle}); }
Stmt release(Expr workspace) { return evaluate(invoke("tdsl_workspace_release", i32, {workspace})); }

}  // namespace

Exprs output_extents(const ir::Entry& entry) {
  Exprs extents;
  for (const ir::Port& port : entry.outputs) {
    // The call itself reports a negative extent, and says where it came from.
    for (const Expr extent : port.shape) extents.push_back(extent ? max(extent, 0) : Expr(-1));
  }
  return extents;
}

bool borrows_workspace(const ir::Entry& entry, const Machine& machine) {
  return machine.hosted && fixed_workspace(entry).value_or(INT64_MAX) > kMaxStackWorkspace;
}

Runner::Runner(const ir::Module& module, size_t position, const Machine& machine, Interface& interface)
    : entry(module.entries[position]), machine(machine), interface(interface), position_(position) {
  const Exprs& lowered = function_of(module, entry).parameters;
  parameters_ = entry.dimensions;
  std::unordered_set<Expr> elsewhere(entry.dimensions.begin(), entry.dimensions.end());
  elsewhere.insert({entry.workspace, entry.workspace_room, entry.timings, entry.variant});
  std::ranges::copy_if(lowered, std::back_inserter(parameters_), [&](Expr e) { return !elsewhere.contains(e); });
  if (entry.timings) interface.storage.push_back({entry.timings, 8 * std::ssize(entry.notes)});

  if (!entry.dimensions.empty()) check_ = add("check", entry.dimensions, check_sizes());
  const Expr bytes = ir::variable("bytes", i64);
  const Expr status = ir::variable("status", i32);
  Stmts body = choose_variant(entry, interface);
  body.insert(body.end(),
              {ir::block(check_workspace(bytes)), ir::block(check_overlap(interface.overlap_check, entry)),
               let(status, invoke(entry.function, i32, lowered)),
               entry.undo.empty() ? nullptr : ir::stmt(ir::If{ne(status, word(0)), call(entry.undo, lowered)}),
               interface.uses_pool ? evaluate(invoke("tdsl_pool_rest", i32, {})) : nullptr, pass_on(status)});
  run_ = add("execute", parameters_with(bytes), body);
  run_in_own_workspace_ = add("execute_alone", parameters_, with_own_workspace());
}

Exprs Runner::parameters_with(Expr bytes) const {
  Exprs parameters = parameters_;
  parameters.insert(parameters.end(), {entry.workspace, bytes});
  if (entry.workspace_room) parameters.push_back(entry.workspace_room);
  return parameters;
}

std::string Runner::add(std::string_view name, Exprs parameters, const Stmts& body) const {
  return interface.add(fmt::format("{}.{}", position_, name), std::move(parameters), body);
}

Stmts Runner::bind_dimensions(const Exprs& values) const {
  if (values.empty()) return {};
  Stmts body;
  for (size_t i = 0; i < values.size(); ++i) {
    body.push_back(unless(both(le(0, values[i]), le(values[i], ir::kMaxExtent)), word(TDSL_BAD_DIMENSION)));
    body.push_back(let(entry.dimensions[i], values[i]));
  }
  body.push_back(call(check_, entry.dimensions));
  return body;
}

Expr Runner::run(Expr bytes) const { return invoke(run_, i32, parameters_with(bytes)); }
Expr Runner::run_in_own_workspace() const { return invoke(run_in_own_workspace_, i32, parameters_); }

// Each product is tried in floating point before anything relies on it.
Stmts Runner::check_sizes() const {
  const Expr limit = ir::real(f32, machine.pointer_bytes == 8 ? 0x1p56 : 0x1p31);
  const auto magnitude = [](Expr e) { return ir::unary(ir::Op::Abs, ir::cast(f32, e)); };
  Exprs sizes{entry.workspace_bytes};
  Exprs totals{magnitude(entry.workspace_bytes)};
  for (const auto* side : {&entry.inputs, &entry.outputs}) {
    for (const ir::Port& port : *side) {
      Expr total = ir::real(f32, size_of(port.dtype));
      for (const Expr extent : port.shape) {
        if (!extent) continue;
        sizes.push_back(extent);
        total = total * magnitude(extent);
      }
      totals.push_back(total);
    }
  }

  Exprs products;
  std::unordered_set<Expr> seen;
  for (const Expr size : sizes) {
    ir::visit(size, [&](Expr e) {
      if (!seen.insert(e).second) return false;
      if (e.is(ir::Op::Mul) && e.dtype() == i64) products.push_back(e);
      return true;
    });
  }
  std::sort(products.begin(), products.end(),
            [](Expr a, Expr b) { return a->height != b->height ? a->height < b->height : ir::ordered_before(a, b); });

  Stmts body;
  const auto require_small = [&](Expr size) { body.push_back(unless(lt(size, limit), word(TDSL_BAD_DIMENSION))); };
  for (const Expr product : products) require_small(magnitude(product[0]) * magnitude(product[1]));
  for (const Expr total : totals) require_small(total);
  return body;
}

Stmts Runner::check_workspace(Expr bytes) const {
  return {entry.workspace_room ? store(entry.workspace_room, 0, max(bytes, entry.workspace_bytes)) : nullptr,
          unless(le(entry.workspace_bytes, bytes), word(TDSL_WORKSPACE_TOO_SMALL)),
          unless(either(eq(bytes, 0), is_set(entry.workspace)), word(TDSL_NULL_POINTER)),
          unless(eq(address(entry.workspace) % 8, 0), word(TDSL_WORKSPACE_MISALIGNED))};
}

Stmts Runner::with_own_workspace() const {
  const std::optional<int64_t> fixed = fixed_workspace(entry);
  const Expr status = ir::variable("status", i32);
  if (fixed && *fixed <= (machine.hosted ? kMaxStackWorkspace : 0)) {
    return {on_stack(entry.workspace, *fixed), let(status, run(*fixed)), pass_on(status)};
  }
  if (!machine.hosted) {
    return fixed ? with_static_workspace(*fixed) : Stmts{unless(ir::truth(false), word(TDSL_WORKSPACE_UNAVAILABLE))};
  }
  if (entry.workspace_room) return with_growing_workspace();

  const Expr bytes = handle("bytes", i64);
  return {on_stack(bytes, 1),
          store(bytes, 0, entry.workspace_bytes),
          let(entry.workspace, acquire(bytes)),
          unless(is_set(entry.workspace), word(TDSL_WORKSPACE_UNAVAILABLE)),
          let(status, run(entry.workspace_bytes)),
          release(entry.workspace),
          pass_on(status)};
}

// Waiting for the other call would never end if this one is an interrupt.
Stmts Runner::with_static_workspace(int64_t bytes) const {
  const Expr memory = handle("workspace");
  const Expr taken = handle("taken", i32);
  const Expr status = ir::variable("status", i32);
  interface.storage.push_back({memory, bytes});
  interface.storage.push_back({taken, 4});
  return {unless(eq(exchange(taken, word(1)), word(0)), word(TDSL_WORKSPACE_UNAVAILABLE)), let(entry.workspace, memory),
          let(status, run(bytes)), evaluate(exchange(taken, word(0))), pass_on(status)};
}

// The def starts again, with at least twice the room, until it has enough.
Stmts Runner::with_growing_workspace() const {
  constexpr int kMostDoublings = 64;
  const Expr room = entry.workspace_room;
  const Expr status = handle("status", i32);
  const Expr given = ir::variable("given", i64);
  const Stmt try_once = ir::block({
      let(entry.workspace, acquire(room)),
      unless(is_set(entry.workspace), word(TDSL_WORKSPACE_UNAVAILABLE)),
      let(given, ir::load(room, 0)),
      store(status, 0, run(given)),
      release(entry.workspace),
      store(room, 0, max(ir::load(room, 0), given * 2)),
  });
  return {on_stack(room, 1),
          on_stack(status, 1),
          store(room, 0, entry.workspace_bytes),
          store(status, 0, word(TDSL_WORKSPACE_TOO_SMALL)),
          ir::stmt(ir::For{.index = ir::index_variable("attempt", 0, kMostDoublings),
                           .extent = kMostDoublings,
                           .kind = ir::LoopKind::Serial,
                           .body = try_once,
                           .proceed = eq(ir::load(status, 0), word(TDSL_WORKSPACE_TOO_SMALL))}),
          pass_on(ir::load(status, 0))};
}

}  // namespace tdsl::codegen
