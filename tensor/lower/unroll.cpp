#include "tensor/ir/fail.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

constexpr int64_t kMaxCopies = 1 << 14;
/// More copies of a loop gain nothing, and LLVM's time grows with the square of a function's loops.
constexpr int64_t kMaxLoopCopies = 64;

bool holds_loop(ir::Stmt body) {
  bool found = false;
  ir::visit(body, [&](ir::Stmt s) {
    const auto* loop = ir::as<ir::For>(s);
    found |= loop != nullptr && (loop->kind == ir::LoopKind::Serial || loop->kind == ir::LoopKind::Parallel);
  });
  return found;
}

ir::Stmt unrolled(ir::Stmt s, int64_t copies) {
  const auto* loop = ir::as<ir::For>(s);
  if (loop == nullptr || loop->kind != ir::LoopKind::Unrolled) {
    return map_parts(s, [](ir::Expr e) { return e; }, [&](ir::Stmt child) { return unrolled(child, copies); });
  }
  const int64_t count = loop->extent.int_value();
  if (copies * count > kMaxLoopCopies && holds_loop(loop->body))
    return ir::stmt(ir::For{loop->index, loop->extent, ir::LoopKind::Serial, unrolled(loop->body, copies)});
  if (copies * count > kMaxCopies)
    fail("the unrolled loops around {} would copy it more than {} times", loop->index.symbol()->name, kMaxCopies);
  ir::Stmts steps;
  for (int64_t n = 0; n < count; ++n)
    steps.push_back(unrolled(substitute(loop->body, {{loop->index, n}}), copies * count));
  return ir::block(steps);
}

}  // namespace

/// Writes out each step of each unrolled loop. The outer loops go first, so that what their steps decide is gone
/// before the inner loops copy it.
ir::Stmt unroll_loops(ir::Stmt root, const Target& /*target*/) { return unrolled(root, 1); }

}  // namespace tdsl::lowering
