#include "tensor/lower/kernel_note.h"

#include <algorithm>
#include <unordered_set>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;

Expr points_of(const ir::Exprs& extents) {
  const Expr points = ir::product(extents);
  return holds(points, ir::kReads | ir::kLoops | ir::kIndices) ? Expr(0) : points;
}

int64_t arithmetic_in(Expr root) {
  int64_t count = 0;
  ir::visit(root, [&](Expr e) {
    count += (is_unary(e.op()) || is_binary(e.op())) && !e.is(ir::Op::Cast) && e.dtype() != boolean ? 1 : 0;
    return !e.is(ir::Op::Read) && e.dtype() != boolean;
  });
  return count;
}

/// Among how many elements the arithmetic is shared, where unrolled loops pick each from the same few values.
int64_t cases_of(const schedule::StageNode& stage, Expr expanded) {
  if (!stage.body->accumulators.empty()) return 1;
  const ir::Exprs extents = stage.nest.extents(ir::extents_of(stage.body->axes));
  const bool picks = !ir::collect(expanded, ir::Op::Eq).empty();
  int64_t cases = 1;
  for (const schedule::LoopId loop : stage.nest.order)
    cases *= picks && stage.nest.loops[loop].kind == ir::LoopKind::Unrolled ? extents[loop].int_value() : 1;
  return std::max<int64_t>(cases, 1);
}

}  // namespace

ir::KernelNote note_on(const schedule::Schedule& schedule, const schedule::StageNode& root) {
  Expr operations = 0;
  Expr bytes = 0;
  std::unordered_set<ir::Tensor> moved;
  // A step of a loop may take only a slice of a tensor.
  const auto move = [&](ir::Tensor tensor, Expr most) {
    if (schedule.stage_of(tensor).placement == schedule::Placement::Attached || !moved.insert(tensor).second) return;
    bytes = ir::simplify(bytes + min(points_of(tensor->shape), most) * size_of(tensor->dtype));
  };
  std::vector<const schedule::StageNode*> stages = {&root};
  for (size_t i = 0; i < stages.size(); ++i) {
    const schedule::StageNode& stage = *stages[i];
    stages.insert(stages.end(), stage.guests.begin(), stage.guests.end());
    if (!stage.is_live()) continue;
    const schedule::Body& body = *stage.body;
    const ir::Exprs expressions = body.expressions();
    for (size_t n = 0; n < expressions.size(); ++n) {
      const bool is_term = n < body.accumulators.size();
      const Expr e = schedule.expand(expressions[n]);
      const Expr points = points_of(ir::extents_of(is_term ? body.all_axes() : body.axes));
      operations = ir::simplify(operations + points * (arithmetic_in(e) + (is_term ? 1 : 0)) / cases_of(stage, e));
      const Expr reads = points * std::ssize(ir::collect(e, ir::Op::Read));
      for (const ir::Tensor tensor : ir::tensors_read(e)) move(tensor, reads);
    }
    for (const ir::Tensor result : stage.results()) move(result, points_of(result->shape));
  }
  const Expr steps = max(points_of(ir::extents_of(root.operation->free_variables)), 1);
  return {root.name, ir::simplify(operations * steps), ir::simplify(bytes * steps)};
}

}  // namespace tdsl::lowering
