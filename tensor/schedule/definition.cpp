// A stage as the algorithms see it.
#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/schedule/schedule.h"

namespace tdsl::schedule {
namespace {

/// Whether two computes differ only in the names of their variables.
bool are_twins(ir::Tensor a, ir::Tensor b) {
  if (ir::as<ir::Compute>(a) == nullptr || a->label != b->label || a->shape != b->shape) return false;
  const ir::Expr theirs = ir::as<ir::Compute>(b)->elements[0];
  ir::Expr ours = ir::simplify(ir::element_at(a, ir::as<ir::Compute>(b)->axes));
  if (ours.op() != theirs.op()) return false;
  const ir::Exprs from = ir::collect(ours, ir::Op::Reduce);
  const ir::Exprs to = ir::collect(theirs, ir::Op::Reduce);
  if (from.size() == 1 && to.size() == 1 && from[0].operands().size() == 2 &&
      std::ranges::equal(from[0][0].operands(), to[0][0].operands())) {
    const ir::Expr term = ir::substitute(from[0][1], {from[0][0]}, {to[0][0]});
    ours = ir::simplify(ir::replace_values(ours, {{from[0], reduce(from[0].reducer(), {to[0][0]}, term)}}));
  }
  return ours == theirs;
}

}  // namespace

rewrite::Definition definition_of(const Schedule& schedule, const StageNode& stage) {
  const auto look_through = [&schedule](ir::Expr read) {
    const StageNode& producer = schedule.stage_of(read.tensor());
    if (producer.as<ir::Compute>() == nullptr || producer.is_directed()) return ir::Expr();
    // That a tensor is an output too must not take its readers out of integers.
    if (producer.is_pinned() && !(producer.is_output && rewrite::is_dequantization(producer.elements[0])))
      return ir::Expr();
    return ir::substitute(producer.elements[read.tensor()->position], producer.axes,
                          {read.operands().begin(), read.operands().end()});
  };
  const auto has_one_reader = [&schedule](ir::Tensor tensor) {
    return schedule.stage_of(tensor).consumers.size() == 1;
  };
  const auto shared = [&schedule, &stage](ir::Tensor made) {
    const ir::Tensor operand = made->producer->operands.back();
    for (const StageNode* other : schedule.has(operand) ? schedule.stage_of(operand).consumers : Stages()) {
      if (other->rank < stage.rank && !other->is_directed() && are_twins(other->results()[0], made))
        return other->results()[0];
    }
    return made;
  };
  return {stage.axes, stage.elements, stage.operation->requirements, look_through, has_one_reader, shared};
}

}  // namespace tdsl::schedule
