#include "tensor/schedule/auto/plan.h"

#include <algorithm>
#include <bit>

#include "tensor/arith/simplify.h"
#include "tensor/ir/hash.h"

namespace tdsl::schedule {

using ir::Expr;
using ir::Op;

Body Plan::over_shared_axes(Body body) {
  ir::ExprMap shared;
  const auto renamed = [&](Expr e) { return ir::transform(e, [](Expr node) { return node; }, shared); };
  size_t position = 0;
  for (ir::Exprs* axes : {&body.axes, &body.reduce_axes}) {
    for (Expr& axis : *axes) {
      const Expr own = axis;
      axis = indices_(own.symbol()->name, renamed(own.first()), renamed(own.extent()), own.symbol()->depth, position++);
      shared[own] = axis;
    }
  }
  for (Accumulator& accumulator : body.accumulators) accumulator.term = renamed(accumulator.term);
  for (Expr& result : body.results) result = renamed(result);
  return body;
}

const Fused& Plan::fused(const StageNode& stage) {
  const auto [entry, is_new] = fused_.try_emplace(&stage);
  Fused& fused = entry->second;
  if (!is_new) return fused;
  fused.body =
      over_shared_axes(schedule.body_of(stage)).mapped([&](Expr e) { return estimate.plain(schedule.expand(e)); });
  for (const Expr root : fused.body.expressions()) {
    for (const Expr read : ir::collect(root, Op::Read)) {
      if (std::ranges::count(fused.reads, read) == 0) fused.reads.push_back(read);
      StageNode* input = &schedule.stage_of(read.tensor());
      if (!input->is_folded() && std::ranges::count(fused.inputs, input) == 0) fused.inputs.push_back(input);
    }
  }
  fused.likeness = likeness_of(stage, fused.body);
  return fused;
}

uint64_t Plan::likeness_of(const StageNode& stage, const Body& body) const {
  // A node's own fingerprint covers the whole graph behind what it reads, so nodes are numbered as they are met.
  std::unordered_map<const void*, uint64_t> numbers;
  const auto number = [&](const void* key) { return numbers.emplace(key, numbers.size()).first->second; };
  uint64_t hash = body.accumulators.size();
  const auto add = [&](uint64_t value) { hash = ir::mix(hash, value); };
  const auto add_tensor = [&](ir::Tensor tensor) {
    const bool is_known = numbers.contains(tensor);
    add(number(tensor));
    if (is_known) return;
    add(static_cast<uint64_t>(tensor->dtype) * 4 + (schedule.stage_of(tensor).is_folded() ? 2 : 0) +
        (ir::is_sparse(tensor) ? 1 : 0));
    for (const Expr extent : tensor->shape) add(std::bit_cast<uint64_t>(estimate.value(extent)));
  };
  add_tensor(stage.results()[0]);
  for (const ir::Exprs& roots : {body.all_axes(), body.expressions()}) {
    for (const Expr root : roots) {
      ir::visit(root, [&](Expr e) {
        add(number(e.node()));
        add(holds(e, ir::kReads) ? static_cast<uint64_t>(e.op()) : e->fingerprint);
        for (const Expr operand : e.operands()) add(number(operand.node()));
        if (e.is(Op::Read)) add_tensor(e.tensor());
        return true;
      });
    }
  }
  return hash;
}

Plan::Split& Plan::split_of(Expr index, int64_t size) {
  const auto [entry, is_new] = splits_[index].try_emplace(size);
  Split& split = entry->second;
  if (is_new) {
    split.outer = ir::index_variable("outer", 0, ir::ceil_div(index.extent(), size));
    split.inner = ir::index_variable("inner", 0, size);
    split.rewritten = {{index, index.first() + split.outer * size + split.inner}};
  }
  return split;
}

void Plan::find_readers() {
  for (StageNode* stage : schedule.stages()) {
    if (!stage->is_live() || !stage->has_loops() || stage->placement() == Placement::Inline) continue;
    std::unordered_set<const StageNode*> seen;
    for (Stages pending = stage->producers; !pending.empty();) {
      const StageNode* input = pending.back();
      pending.pop_back();
      if (input->is_folded() || !seen.insert(input).second) continue;
      readers_[input].push_back(stage);
      if (input->placement() == Placement::Inline) std::ranges::copy(input->producers, std::back_inserter(pending));
    }
  }
}

const Stages& Plan::readers(const StageNode& stage) {
  if (readers_.empty()) find_readers();
  return readers_[&stage];
}

Stages Plan::parts_of(const StageNode& stage) {
  Stages parts = fused(stage).inputs;
  std::erase_if(parts, [&](const StageNode* input) {
    const auto place = places.find(input);
    return place == places.end() || place->second.stage != &stage;
  });
  return parts;
}

double Plan::uncovered(const StageNode& stage) {
  double covered = 0;
  for (const StageNode* part : parts_of(stage))
    covered += estimate.bytes(part->results()[0]) / std::max(estimate.bytes(stage.results()[0]), 1.0);
  return std::max(1 - covered, 0.0);
}

double Plan::constant_bytes() {
  if (constant_bytes_) return *constant_bytes_;
  double bytes = 0;
  for (const StageNode* stage : schedule.stages()) {
    const auto is_run = [](const StageNode* consumer) { return !consumer->is_folded(); };
    if (stage->is_folded() && std::ranges::any_of(stage->consumers, is_run))
      bytes += estimate.bytes(stage->results()[0]);
  }
  return constant_bytes_.emplace(bytes);
}

Layout Plan::layout_of(const StageNode& stage) const {
  const auto chosen = innermost.find(&stage);
  if (chosen == innermost.end()) return stage.layout();
  Layout layout;
  for (int axis = 0; axis < std::ssize(stage.axes); ++axis) {
    if (axis != chosen->second) layout.axes.push_back({axis});
  }
  layout.axes.push_back({chosen->second});
  return layout;
}

Expr Plan::offset_of(ir::Tensor tensor, ir::Exprs indices) const {
  const StageNode& stage = schedule.stage_of(tensor);
  const auto place = places.find(&stage);
  if (place == places.end()) return estimate.plain(layout_of(stage).offset(indices, tensor->shape));
  for (size_t axis = 0; axis < indices.size(); ++axis) indices[axis] = indices[axis] + place->second.corner[axis];
  return offset_of(place->second.stage->results()[0], std::move(indices));
}

double cost_of_operation(Expr node) {
  constexpr double kFunction = 16;
  constexpr double kDivision = 7;
  if (node.is(Op::Pow)) return 3 * kFunction;
  if (is_transcendental(node.op())) return kFunction;
  if (node.is(Op::Sqrt) || node.is(Op::Div) || node.is(Op::Mod)) return kDivision;
  return is_unary(node.op()) || is_binary(node.op()) || node.is(Op::Select) || node.is(Op::Fma) ? 1 : 0;
}

ir::Exprs switches_of(Expr e) {
  constexpr double kMaxCases = 8;
  ir::Exprs switches;
  for (const Expr choice : holds(e, ir::kChoices) ? ir::collect(e, Op::Select) : ir::Exprs()) {
    if (!choice[0].is(Op::Eq) || holds(choice[0], ir::kReads)) continue;
    const ir::Exprs variables = ir::collect(choice[0], Op::Variable);
    if (variables.size() != 1 || variables[0].operands().empty() || std::ranges::count(switches, variables[0]) > 0)
      continue;
    const std::optional<int64_t> cases = ir::constant_value(variables[0].extent());
    if (cases && static_cast<double>(*cases) <= kMaxCases) switches.push_back(variables[0]);
  }
  return switches;
}

}  // namespace tdsl::schedule
