#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int kMaxSteps = 8;

/// `e` with the tensors that a loop's body computes written out.
Expr within_step(Expr e, Expr step) {
  for (int n = 0; n < kMaxSteps; ++n) {
    e = ir::simplify(ir::transform(e, [&](Expr node) {
      const bool is_in_body = node.is(Op::Read) && ir::as<ir::Compute>(node.tensor()) != nullptr &&
                              std::ranges::count(node.tensor()->producer->free_variables, step) > 0 &&
                              node.tensor()->producer->requirements.empty();
      return is_in_body ? ir::element_at(node.tensor(), {node.operands().begin(), node.operands().end()}) : node;
    }));
  }
  return e;
}

/// A stacked loop's result as a tensor of prefixes, with the step as its last axis. Null unless each element of the
/// loop's one state just takes in a term.
ir::Tensor prefixes_of(ir::Tensor stacked, const Definition& definition) {
  const auto* loop = ir::as<ir::Loop>(stacked);
  if (loop == nullptr || !loop->stacked || loop->states.size() != 1 || !is_box(loop->step) || is_half(stacked->dtype) ||
      stacked->producer->is_constant || !stacked->producer->requirements.empty() || !definition.has_one_reader(stacked))
    return nullptr;
  Exprs axes = ir::axes_over(loop->states[0]->shape);
  const Expr state = ir::simplify(ir::read(loop->states[0], axes));
  const Expr next = within_step(ir::read(loop->next[0], axes), loop->step);
  if (!is_binary(next.op()) || (next[0] != state && next[1] != state)) return nullptr;
  const Expr term = next[next[0] == state ? 1 : 0];
  const auto is_outside = [&](Expr read) {
    return std::ranges::count(read.tensor()->producer->free_variables, loop->step) == 0;
  };
  if (holds(term, ir::kLoops | ir::kChecks) || !std::ranges::all_of(ir::collect(term, Op::Read), is_outside))
    return nullptr;

  Expr initial = ir::read(loop->initial[0], axes);
  while (const Expr element = initial.is(Op::Read) ? definition.look_through(initial) : Expr())
    initial = ir::simplify(element);
  for (const ir::Reducer reducer : {ir::Reducer::Sum, ir::Reducer::Prod, ir::Reducer::Max, ir::Reducer::Min}) {
    if (reducer->operation != next.op() || initial != identity_of(reducer, next.dtype())) continue;
    axes.push_back(ir::index_variable("t", 0, loop->step.extent()));
    const Expr k = ir::index_variable("k", 0, ir::simplify(axes.back() + 1));
    return ir::make_compute("running", axes,
                            ir::simplify(reduce(reducer, {k}, ir::substitute(term, {loop->step}, {k}))),
                            definition.requirements);
  }
  return nullptr;
}

}  // namespace

/// Turns a scan that is read along its steps into a reduction over each prefix. Lowering carries such a reduction from
/// one element to the next, so it takes the same terms in the same order, but a row at a time and with no copies.
///
///   y[i, t] = scan[t](s + x[:, t])[t, i]   becomes   running[i, t] = sum[k: t + 1](x[i, k]);  y[i, t] = running[i, t]
std::optional<Exprs> reduce_prefixes(const Definition& definition) {
  const auto last =
      std::find_if(definition.axes.rbegin(), definition.axes.rend(), [](Expr a) { return a.extent() != 1; });
  if (last == definition.axes.rend() || definition.elements.size() != 1) return {};
  for (const Expr read : ir::collect(definition.elements[0], Op::Read)) {
    if (read.operands().empty() || !depends_on(read[0], *last)) continue;
    const ir::Tensor prefixes = prefixes_of(read.tensor(), definition);
    if (prefixes == nullptr) continue;
    return Exprs{ir::simplify(ir::transform(definition.elements[0], [&](Expr e) {
      if (!e.is(Op::Read) || e.tensor() != read.tensor()) return e;
      Exprs indices(e.operands().begin(), e.operands().end());
      std::ranges::rotate(indices, indices.begin() + 1);
      return ir::read(prefixes, indices);
    }))};
  }
  return {};
}

}  // namespace tdsl::rewrite
