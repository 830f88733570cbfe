#include "tensor/lower/kernel_note.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "tdsl/runtime.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;

Expr points_of(const ir::Exprs& extents) {
  const Expr points = ir::product(extents);
  return holds(points, ir::kReads | ir::kLoops | ir::kIndices) ? Expr(0) : points;
}

/// How many values `e` has over `axes`: what does not depend on an axis is not worked out again along it.
Expr values_of(Expr e, ir::Exprs axes) {
  std::erase_if(axes, [&](Expr axis) { return !ir::depends_on(e, axis); });
  // A factor of a dot product has a value for each place in a word.
  for (const Expr variable : ir::free_variables(e)) {
    if (variable.symbol()->depth == ir::kDotDepth) axes.push_back(variable);
  }
  return points_of(ir::extents_of(axes));
}

Expr arithmetic_in(Expr root, const ir::Exprs& axes) {
  Expr count = 0;
  ir::visit(root, [&](Expr e) {
    if ((is_unary(e.op()) || is_binary(e.op())) && !e.is(ir::Op::Cast) && e.dtype() != boolean)
      count = ir::simplify(count + values_of(e, axes));
    if (e.is(ir::Op::Dot)) count = ir::simplify(count + values_of(e, axes) * (2 * e.dot_form().depth - 1));
    return !e.is(ir::Op::Read) && e.dtype() != boolean;
  });
  return count;
}

/// Among how many elements the arithmetic is shared, where unrolled loops pick each from the same few values.
int64_t cases_of(const schedule::StageNode& stage, Expr expanded) {
  if (!stage.loops().body.accumulators.empty()) return 1;
  const ir::Exprs extents = stage.loops().nest.extents(ir::extents_of(stage.loops().body.axes));
  const bool picks = !ir::collect(expanded, ir::Op::Eq).empty();
  int64_t cases = 1;
  for (const schedule::LoopId loop : stage.loops().nest.order)
    cases *= picks && stage.loops().nest.loops[loop].kind == ir::LoopKind::Unrolled ? extents[loop].int_value() : 1;
  return std::max<int64_t>(cases, 1);
}

}  // namespace

ir::KernelNote note_on(const schedule::Schedule& schedule, const schedule::StageNode& root) {
  Expr operations = 0;
  Expr bytes = 0;
  std::optional<bool> is_integer_sum;
  std::unordered_set<ir::Tensor> moved;
  // A step of a loop may take only a slice of a tensor.
  const auto move = [&](ir::Tensor tensor, Expr most) {
    if (schedule.stage_of(tensor).placement() == schedule::Placement::Attached || !moved.insert(tensor).second) return;
    bytes = ir::simplify(bytes + min(points_of(tensor->shape), most) * size_of(tensor->dtype));
  };
  std::vector<const schedule::StageNode*> stages = {&root};
  for (size_t i = 0; i < stages.size(); ++i) {
    const schedule::StageNode& stage = *stages[i];
    if (!stage.is_live()) continue;
    stages.insert(stages.end(), stage.loops().guests.begin(), stage.loops().guests.end());
    const schedule::Body& body = stage.loops().body;
    const ir::Exprs expressions = body.expressions();
    for (size_t n = 0; n < expressions.size(); ++n) {
      const bool is_term = n < body.accumulators.size();
      const Expr e = schedule.expand(expressions[n]);
      const ir::Exprs axes = is_term ? body.all_axes() : body.axes;
      const Expr merges = is_term ? points_of(ir::extents_of(axes)) : Expr(0);
      operations = ir::simplify(operations + (arithmetic_in(e, axes) + merges) / cases_of(stage, e));
      if (is_term && !is_integer_sum) is_integer_sum = !is_float(e.dtype());
      const ir::Exprs reads = ir::collect(e, ir::Op::Read);
      for (const ir::Tensor tensor : ir::tensors_read(e)) {
        Expr elements = 0;
        for (const Expr read : reads) elements = read.tensor() == tensor ? elements + values_of(read, axes) : elements;
        move(tensor, elements);
      }
    }
    for (const ir::Tensor result : stage.results()) move(result, points_of(result->shape));
  }
  const Expr steps = max(points_of(ir::extents_of(root.operation->free_variables)), 1);
  const bool is_integer = is_integer_sum.value_or(!is_float(root.results()[0]->dtype));
  return {is_integer ? root.name + TDSL_INTEGER_KERNEL : root.name, ir::simplify(operations * steps),
          ir::simplify(bytes * steps)};
}

}  // namespace tdsl::lowering
