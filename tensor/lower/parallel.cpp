// From parallel loops to tasks, and the scratch that each task has.
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::LoopKind;
using ir::Stmt;

constexpr auto kSame = [](Expr e) { return e; };

const ir::For* as_parallel(Stmt s) {
  const auto* loop = ir::as<ir::For>(s);
  return loop != nullptr && loop->kind == LoopKind::Parallel ? loop : nullptr;
}

Stmt serialized(Stmt s, bool is_taken) {
  const ir::For* loop = as_parallel(s);
  if (loop != nullptr && is_taken) s = ir::stmt(ir::For{loop->index, loop->extent, LoopKind::Serial, loop->body});
  const bool is_last = loop != nullptr && as_parallel(loop->body) == nullptr;
  return map_parts(s, kSame, [&](Stmt child) { return serialized(child, is_taken || is_last); });
}

/// One loop in place of a parallel loop and those that are directly inside it.
ir::For collapsed(const ir::For& outer) {
  if (as_parallel(outer.body) == nullptr) return outer;
  const ir::For inner = collapsed(*as_parallel(outer.body));
  const Expr width = ir::simplify(max(inner.index.extent(), 1));
  const Expr index = ir::index_variable(
      inner.index.symbol()->name, 0, ir::simplify(max(outer.index.extent(), 0) * width), outer.index.symbol()->depth);
  const Stmt body = inner.extent == width ? inner.body : ir::stmt(ir::If{lt(inner.index, inner.extent), inner.body});
  return {
      index, ir::simplify(outer.extent * width), LoopKind::Parallel,
      ir::block({ir::stmt(ir::Let{outer.index, index / width}), ir::stmt(ir::Let{inner.index, index % width}), body}),
      outer.pool};
}

Stmt shared_out(Stmt s, int threads) {
  if (as_parallel(s) == nullptr) return map_parts(s, kSame, [&](Stmt child) { return shared_out(child, threads); });
  const ir::For loop = collapsed(*as_parallel(s));
  const int64_t most = std::min<int64_t>(threads, std::max<int64_t>(ir::range_of(loop.extent).hi, 1));
  const Expr tasks = ir::simplify(min(loop.extent, most));
  const int depth = loop.index.symbol()->depth;
  const Expr task = ir::index_variable("task", 0, most, depth);
  const Expr first = ir::simplify(task * loop.extent / tasks);
  const Expr step = ir::index_variable("step", 0, ir::simplify(max(loop.index.extent(), 1)), depth);
  const Stmt body = ir::block({ir::stmt(ir::Let{loop.index, ir::simplify(first + step)}), serialized(loop.body, true)});
  const Stmt run =
      ir::stmt(ir::For{step, ir::simplify((task + 1) * loop.extent / tasks - first), LoopKind::Serial, body});
  return ir::stmt(ir::For{task, tasks, LoopKind::Parallel, run, loop.pool});
}

Stmt without_scratch(Stmt s, Expr task, std::vector<ir::Allocate>& scratch) {
  const auto* allocate = ir::as<ir::Allocate>(s);
  if (allocate == nullptr || allocate->memory != ir::Memory::Workspace) {
    const auto* loop = ir::as<ir::For>(s);
    if (loop != nullptr && loop->kind == LoopKind::Parallel) task = loop->index;
    return map_parts(s, kSame, [&](Stmt child) { return without_scratch(child, task, scratch); });
  }
  const DType type = allocate->buffer.dtype();
  const Expr whole = ir::variable(allocate->buffer.symbol()->name, allocate->buffer.type());
  if (!task) {
    scratch.push_back({whole, allocate->count, ir::Memory::Workspace});
    return ir::stmt(ir::Let{allocate->buffer, whole});
  }
  const int64_t line = kLineBytes / size_of(type);
  const Expr slice = ir::simplify(ir::ceil_div(allocate->count, line) * line);
  scratch.push_back({whole, ir::simplify(slice * task.extent()), ir::Memory::Workspace});
  return ir::stmt(ir::Let{allocate->buffer, ir::address_of(whole, ir::simplify(task * slice), type)});
}

}  // namespace

Stmt limit_parallelism(Stmt root, const Target& target) { return serialized(root, target.threads == 1); }

/// Gives each thread one task: a run of consecutive iterations. Which iterations go together changes no result.
///
///   parallel for i in 0..100 { ... }   becomes   parallel for task in 0..2 { for n in 0..50 { i = 50 task + n; ... } }
Stmt share_out_loops(Stmt root, const Target& target) { return shared_out(root, target.threads); }

Stmt extract_scratch(Stmt root, std::vector<ir::Allocate>& scratch) { return without_scratch(root, {}, scratch); }

}  // namespace tdsl::lowering
