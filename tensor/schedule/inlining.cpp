// What a stage computes once the tensors inlined into it are written out.
#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/schedule/schedule.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Exprs;

/// Whether updates that differ in `axis` never hit the same element.
bool separates_updates(Expr axis, const StageNode& scatter) {
  const auto is_alone = [&](Expr index) {
    const std::optional<Expr> stride = ir::stride_of(index, axis);
    if (!stride || ir::constant_value(*stride).value_or(0) == 0 || !ir::range_of(index).exact) return false;
    return std::ranges::none_of(scatter.axes, [&](Expr other) { return other != axis && depends_on(index, other); });
  };
  const auto bounds_another = [&](Expr other) {
    return other != axis && (depends_on(other, axis) || depends_on(axis, other));
  };
  return std::any_of(scatter.elements.begin(), scatter.elements.end() - 2, is_alone) &&
         std::ranges::none_of(scatter.axes, bounds_another);
}

}  // namespace

Expr Schedule::expand(Expr e, FunctionRef<bool(ir::Tensor)> keep) const {
  // One level at a time, so that a long chain needs no deep recursion.
  for (bool changed = true; changed;) {
    changed = false;
    e = ir::simplify(ir::transform(e, [&](Expr node) {
      if (!node.is(ir::Op::Read)) return node;
      const StageNode& producer = stage_of(node.tensor());
      if (producer.placement() != Placement::Inline || producer.is_folded() || keep(node.tensor())) return node;
      changed = true;
      return ir::substitute(producer.elements[node.tensor()->position], producer.axes,
                            {node.operands().begin(), node.operands().end()});
    }));
  }
  return e;
}

Expr Schedule::expand(Expr e) const {
  return expand(e, [](ir::Tensor) { return false; });
}

Body Schedule::body_of(const StageNode& stage) const {
  if (stage.is_open()) return stage.loops().body;
  if (stage.as<ir::Scatter>() != nullptr) return {.axes = stage.axes, .results = stage.elements};
  if (Body own = Body::of(stage.axes, stage.elements); !own.accumulators.empty()) return own;

  // A reduction inlined into the stage gives it its loops. What lies under its terms stays as reads, to be packed.
  Exprs elements = stage.elements;
  const auto has_reduction = [&](ir::Tensor tensor) {
    return holds(expand(ir::read(tensor, stage_of(tensor).axes)), ir::kLoops);
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (Expr& element : elements) {
      const ir::Tensors direct = ir::tensors_read(element);
      const Expr next =
          expand(element, [&](ir::Tensor t) { return std::ranges::count(direct, t) == 0 || !has_reduction(t); });
      changed |= std::exchange(element, next) != next;
    }
  }
  return Body::of(stage.axes, elements);
}

void Schedule::open(StageNode& stage) const {
  if (stage.is_open()) return;
  stage.computed().loops = Loops{body_of(stage)};
  const bool is_scatter = stage.as<ir::Scatter>() != nullptr;
  for (const Expr axis : stage.loops().body.axes)
    stage.loops().nest.add_axis(axis.symbol()->name,
                                is_scatter && !separates_updates(axis, stage) && axis.extent() != 1);
  for (const Expr axis : stage.loops().body.reduce_axes) stage.loops().nest.add_axis(axis.symbol()->name, true);
}

}  // namespace tdsl::schedule
