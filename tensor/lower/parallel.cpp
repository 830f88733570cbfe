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

/// Where the count of threads is open, the workspace has scratch for this many tasks, and for more while that is small.
constexpr int64_t kLeastOpenTasks = 16;
constexpr int64_t kOpenScratchBytes = 16 << 20;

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

/// For each step of a parallel loop, the most steps of those that are directly inside it.
Expr width_of(const ir::For& loop) {
  const ir::For* inner = as_parallel(loop.body);
  return inner == nullptr ? Expr(1) : ir::simplify(max(inner->index.extent(), 1) * width_of(*inner));
}

/// The steps from `first` up to `end` of those loops taken as one. It only divides where a loop begins.
Stmt run_of(const ir::For& loop, Expr first, Expr end) {
  const int depth = loop.index.symbol()->depth;
  const Expr step = ir::index_variable("step", 0, ir::simplify(max(loop.index.extent(), 1)), depth);
  const ir::For* inner = as_parallel(loop.body);
  if (inner == nullptr) {
    const Stmt body =
        ir::block({ir::stmt(ir::Let{loop.index, ir::simplify(first + step)}), serialized(loop.body, true)});
    return ir::stmt(ir::For{step, ir::simplify(end - first), LoopKind::Serial, body});
  }
  const Expr width = width_of(loop);
  const Expr from = ir::variable("from", i64, depth);
  const Expr to = ir::variable("to", i64, depth);
  const Stmt body = ir::block({
      ir::stmt(ir::Let{loop.index, ir::simplify(first / width + step)}),
      ir::stmt(ir::Let{from, ir::simplify(max(first - loop.index * width, 0))}),
      ir::stmt(ir::Let{to, ir::simplify(min(end - loop.index * width, inner->extent * width_of(*inner)))}),
      run_of(*inner, from, to),
  });
  const Expr count = select(lt(first, end), (end - 1) / width - first / width + 1, 0);
  return ir::stmt(ir::For{step, ir::simplify(count), LoopKind::Serial, body});
}

int64_t most_open_tasks(Stmt loop) {
  int64_t bytes = 1;
  ir::visit(loop, [&](Stmt s) {
    const auto* allocate = ir::as<ir::Allocate>(s);
    if (allocate == nullptr || allocate->memory != ir::Memory::Workspace) return;
    bytes +=
        std::clamp<int64_t>(ir::range_of(allocate->count).hi, 0, kOpenScratchBytes) * size_of(allocate->buffer.dtype());
  });
  return std::max(kOpenScratchBytes / bytes, kLeastOpenTasks);
}

Stmt shared_out(Stmt s, const Target& target) {
  const ir::For* loop = as_parallel(s);
  if (loop == nullptr) return map_parts(s, kSame, [&](Stmt child) { return shared_out(child, target); });
  const int depth = loop->index.symbol()->depth;
  const bool is_open = target.thread_limit > target.threads;
  const Expr steps = ir::simplify(loop->extent * width_of(*loop));
  int64_t most = std::clamp<int64_t>(ir::range_of(steps).hi, 1, target.thread_limit);
  if (is_open) most = std::min(most, most_open_tasks(s));
  const Expr threads = is_open ? ir::index_variable("threads", 1, most, depth) : Expr(most);
  const Expr tasks = ir::simplify(min(steps, threads));
  const Expr task = ir::index_variable("task", 0, most, depth);
  const Stmt run = run_of(*loop, ir::simplify(task * steps / tasks), ir::simplify((task + 1) * steps / tasks));
  const Stmt shared = ir::stmt(ir::For{task, tasks, LoopKind::Parallel, run, loop->pool});
  return is_open ? ir::block({ir::stmt(ir::Let{threads, min(ir::pool_width(), most)}), shared}) : shared;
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

/// Gives each thread one task: a run of consecutive iterations. Which iterations go together changes no result, so the
/// pool may decide how many tasks there are.
///
///   parallel for i in 0..100 { ... }   becomes   parallel for task in 0..2 { for n in 0..50 { i = 50 task + n; ... } }
Stmt share_out_loops(Stmt root, const Target& target) { return shared_out(root, target); }

Stmt extract_scratch(Stmt root, std::vector<ir::Allocate>& scratch) { return without_scratch(root, {}, scratch); }

}  // namespace tdsl::lowering
