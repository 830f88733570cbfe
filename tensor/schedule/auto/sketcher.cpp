// From a stage's expressions to its sketch.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/look_up.h"
#include "tensor/ir/reducer.h"
#include "tensor/schedule/auto/sketch.h"
#include "tensor/schedule/scaled_dot.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int kMaxSplits = 6;
constexpr double kMaxSwitchCases = 64;
constexpr int64_t kMostFields = 4;

/// An index as it is away from the edges: without the limits that only hold there.
Expr usual(Expr index) {
  return ir::simplify(ir::transform(index, [](Expr e) {
    if (!e.is(Op::Min) && !e.is(Op::Max)) return e;
    return holds(e[0], ir::kIndices) == holds(e[1], ir::kIndices) ? e : e[holds(e[0], ir::kIndices) ? 0 : 1];
  }));
}

/// The short loops of a term that pick a field of a word.
Exprs fields_of(Expr term) {
  Exprs loops;
  for (const Op op : {Op::Shl, Op::Shr}) {
    for (const Expr shift : ir::collect(term, op)) {
      for (const Expr index : holds(shift[1], ir::kReads) ? Exprs() : ir::collect(shift[1], Op::Variable)) {
        if (!index.operands().empty() && ir::range_of(index.extent()).hi <= kMostFields) loops.push_back(index);
      }
    }
  }
  return loops;
}

/// Makes a sketch from a stage's expressions.
class Sketcher {
 public:
  Sketcher(Plan& plan, const StageNode& stage, Sketch& sketch)
      : plan_(plan), sketch_(sketch), body_(plan.fused(stage).body) {
    add_loops();
    const ir::Tensor result = stage.results()[0];
    add_access({nullptr, false, false, size_of(result->dtype), plan.estimate.bytes(result)},
               plan.offset_of(result, body_.axes));
    expressions_ = body_.expressions();
    for (size_t i = 0; i < expressions_.size(); ++i) {
      for (const Expr dot : ir::collect(expressions_[i], Op::Dot)) word_axis_ = dot[0];
      for (const Expr read : ir::collect(expressions_[i], Op::Read)) add_read(read, i < body_.accumulators.size());
    }
    sketch.axes = body_.axes;
    for (int n = 0; n < kMaxSplits && sketch.size() < 60 && split_one();) ++n;
    for (size_t i = 0; i < offsets_.size(); ++i) find_strides(sketch.accesses[i], offsets_[i]);
    for (const Expr limit : limits_) mark_tested(loops_of(limit));
    mark_switches();
    mark_block();
    if (ir::is_sparse(result)) mark_gates();
    sketch.density = density_of(result);
    count_work();
  }

 private:
  void add_loop(LoopId id, Expr index, size_t place) {
    const SketchLoop loop{id,
                          index,
                          std::max(plan_.estimate.value(index.extent()), 1.0),
                          ir::constant_value(index.extent()) > 0,
                          plan_.estimate.is_sure(index.extent()),
                          sketch_.nest.loops[id].reduces,
                          plan_.estimate.is_batch(index.extent())};
    sketch_.loops.insert(sketch_.loops.begin() + static_cast<std::ptrdiff_t>(place), loop);
  }

  void add_loops() {
    const Exprs axes = body_.all_axes();
    for (size_t i = 0; i < axes.size(); ++i) {
      add_loop(sketch_.nest.add_axis(axes[i].symbol()->name, i >= body_.axes.size()), axes[i], i);
      if (is_cut_short(axes[i])) continue;
      for (size_t other = 0; other < i; ++other) {
        if (depends_on(axes[i], axes[other])) sketch_.loops[i].is_entangled = sketch_.loops[other].is_entangled = true;
      }
      sketch_.loops[i].is_entangled |= holds(axes[i].extent(), ir::kReads) && i >= body_.axes.size();
    }
    if (body_.running_axis()) sketch_.loops.back().extent = 1;
    for (const Accumulator& accumulator : body_.accumulators)
      sketch_.accumulators += static_cast<int>(ir::parts_of(accumulator.term).size());
  }

  void add_access(Access access, Expr offset) {
    sketch_.accesses.push_back(std::move(access));
    // Leaving out a limit, or standing in for an extent, also makes new variables of the loops whose ranges have them.
    ir::ExprMap own;
    for (const Expr variable : ir::free_variables(offset)) {
      for (const SketchLoop& loop : sketch_.loops) {
        if (variable != loop.index && variable.symbol() == loop.index.symbol()) own.emplace(variable, loop.index);
      }
    }
    offsets_.push_back(own.empty() ? offset : ir::substitute(offset, own));
  }

  void add_read(Expr read, bool is_term) {
    // A table is held in registers.
    if (!seen_.insert(read).second || (ir::is_table_read(read) && !plan_.target.is_small())) return;
    const StageNode& source = plan_.schedule.stage_of(read.tensor());
    Exprs indices;
    for (const Expr index : read.operands()) {
      indices.push_back(usual(index));
      if (indices.back() != index) limits_.push_back(index);
    }
    add_access({read.tensor(), source.is_folded(), is_term, size_of(read.dtype()), plan_.estimate.bytes(read.tensor()),
                share_of(read)},
               plan_.offset_of(read.tensor(), indices));
  }

  /// Of the points, those at which a read is inside its tensor: each part of a concat is read at a few.
  double share_of(Expr read) const {
    constexpr double kNearlyAll = 0.8;
    double share = 1;
    for (size_t axis = 0; axis < read.operands().size(); ++axis) {
      const double width = plan_.estimate.bounds(read[axis]).width();
      const double part = plan_.estimate.value(read.tensor()->shape[axis]) / width;
      if (std::isfinite(width) && part > 0 && part < kNearlyAll && holds(read[axis], ir::kIndices)) share *= part;
    }
    return share;
  }

  /// The loop and the size by which a split would take the division out of `e`.
  std::optional<std::pair<int, int64_t>> split_for(Expr e) const {
    if ((!e.is(Op::Div) && !e.is(Op::Mod)) || e.dtype() != i64 || holds(e, ir::kReads) || !e[1].is(Op::Constant))
      return {};
    const LoopSet used = loops_of(e[0]);
    if (!std::has_single_bit(used)) return {};
    const int position = std::countr_zero(used);
    const SketchLoop& loop = sketch_.loops[position];
    const std::optional<Expr> stride = ir::stride_of(e[0], loop.index);
    const int64_t step = stride ? ir::constant_value(*stride).value_or(0) : 0;
    if (step <= 0 || e[1].int_value() <= 0 || loop.is_entangled) return {};
    const int64_t size = e[1].int_value() / std::gcd(step, e[1].int_value());
    if (size < 2 || size > (1 << 30) || static_cast<double>(size) >= loop.extent) return {};
    return std::pair(position, size);
  }

  bool split_one() {
    std::optional<std::pair<int, int64_t>> best;
    const auto consider = [&](Expr e) {
      const auto found = split_for(e);
      if (found && (!best || found->second > best->second)) best = found;
      return holds(e, ir::kIndices) && !e.is(Op::Read);
    };
    for (const Exprs* list : {&offsets_, &expressions_}) {
      for (const Expr root : *list) ir::visit(root, consider);
    }
    if (!best) return false;

    const auto [position, size] = *best;
    const SketchLoop whole = sketch_.loops[position];
    const auto [outer_id, inner_id] = sketch_.nest.split(whole.id, size, "outer", "inner");
    Plan::Split& split = plan_.split_of(whole.index, size);
    sketch_.loops.erase(sketch_.loops.begin() + position);
    add_loop(inner_id, split.inner, position);
    add_loop(outer_id, split.outer, position);
    for (Exprs* list : {&offsets_, &expressions_, &limits_, &sketch_.axes}) {
      for (Expr& e : *list) e = ir::simplify(ir::transform(e, [](Expr node) { return node; }, split.rewritten));
    }
    return true;
  }

  LoopSet loops_of(Expr e) const {
    LoopSet set = 0;
    for (int loop = 0; holds(e, ir::kIndices) && loop < sketch_.size(); ++loop) {
      if (depends_on(e, sketch_.loops[loop].index)) set |= bit(loop);
    }
    return set;
  }

  void find_strides(Access& access, Expr offset) const {
    access.loops = loops_of(offset);
    for (int loop = 0; loop < sketch_.size(); ++loop) {
      const std::optional<Expr> stride = access.uses(loop) ? ir::stride_of(offset, sketch_.loops[loop].index) : Expr(0);
      access.strides.push_back(stride && loops_of(*stride) == 0 ? std::optional(plan_.estimate.value(*stride))
                                                                : std::nullopt);
    }
    if (word_axis_ && depends_on(offset, word_axis_)) {
      access.word_depth = static_cast<int>(word_axis_.extent().int_value());
      access.is_whole_word = ir::stride_of(offset, word_axis_) == Expr(1);
      access.element_bytes *= access.word_depth;
      for (std::optional<double>& stride : access.strides) {
        if (stride) *stride /= access.word_depth;
      }
    }
    for (const Expr division : ir::collect(offset, Op::Div))
      access.divided |= division[1].is(Op::Constant) ? 0 : loops_of(division);
    // Where data picks the element, a constant cannot be laid out beforehand.
    access.is_constant &=
        !holds(offset, ir::kReads) &&
        (!holds(offset, ir::kVariables) || std::ranges::all_of(ir::collect(offset, Op::Variable), [](Expr v) {
          return !v.operands().empty() && v.extent().is(Op::Constant);
        }));
  }

  void mark_tested(LoopSet loops) {
    for (; loops != 0; loops &= loops - 1) sketch_.loops[std::countr_zero(loops)].is_tested = true;
  }

  void mark_gates() {
    const Expr element = expressions_.back();
    for (SketchLoop& loop : sketch_.loops) loop.is_gate = element.is(Op::Select) && depends_on(element[0], loop.index);
  }

  void mark_switches() {
    double cases = 1;
    const double most = body_.accumulators.empty() ? kMaxSwitchCases : kMostFields;
    for (size_t i = 0; i < (body_.accumulators.empty() ? expressions_.size() : body_.accumulators.size()); ++i) {
      for (const Expr index : body_.accumulators.empty() ? switches_of(expressions_[i]) : fields_of(expressions_[i])) {
        const auto loop = std::ranges::find(sketch_.loops, index, &SketchLoop::index);
        if (loop == sketch_.loops.end() || loop->is_switch || !loop->is_known || cases * loop->extent > most) continue;
        loop->is_switch = true;
        cases *= loop->extent;
      }
    }
  }

  /// The loops of a block are unrolled whole, as switches are.
  void mark_block() {
    constexpr double kMostSteps = 16;
    const std::optional<ScaledDot> scaled =
        body_.accumulators.size() == 1 ? ScaledDot::of(expressions_[0]) : std::nullopt;
    for (int position = sketch_.size(); scaled && position-- > 0;) {
      SketchLoop& loop = sketch_.loops[position];
      if (!loop.reduces || !scaled->is_steady_along(loop.index)) continue;
      if (!loop.is_known || sketch_.points(sketch_.block | bit(position)) > kMostSteps) return;
      loop.is_switch = true;
      sketch_.block |= bit(position);
    }
  }

  void count_work() {
    LoopSet switches = 0;
    for (int loop = 0; loop < sketch_.size(); ++loop) switches |= sketch_.loops[loop].is_switch ? bit(loop) : 0;
    std::map<std::pair<bool, LoopSet>, double> totals;
    int widest = 1;
    for (size_t i = 0; i < expressions_.size(); ++i) {
      const bool is_term = i < body_.accumulators.size();
      LoopSet steady = sketch_.block;
      const auto count = [&](Expr e, double times) {
        if (e.is(Op::Dot)) return false;
        LoopSet used = loops_of(e) & ~steady;
        sketch_.is_integral &= !is_float(e.dtype());
        const bool is_position =
            !holds(e, ir::kReads) && (e.dtype() == i64 || e.dtype() == boolean) && e != expressions_[i];
        const bool is_total = std::ranges::any_of(ir::free_variables(e), [](Expr v) { return v.operands().empty(); });
        if (is_position && !is_total) {
          mark_tested(used);
          return false;
        }
        if (is_total) used |= sketch_.store().loops;
        const bool picks_element = e.dtype() == i64 && sketch_.store().element_bytes < 8;
        if (used != 0 && !picks_element) widest = std::max(widest, size_of(e.dtype()));
        const bool picks = e.is(Op::Select) && !holds(e[0], ir::kReads) && !is_total;
        // A product that is added to something is part of that addition.
        const bool is_fused = e.is(Op::Mul) && is_float(e.dtype()) && plan_.target.has_fma &&
                              (is_term ? e == expressions_[i] : e != expressions_[i] && switches != 0);
        totals[{is_term, used}] += picks || is_fused ? 0 : times * cost_of_operation(e);
        return !e.is(Op::Read);
      };
      const auto count_all = [&](Expr root) { ir::visit(root, [&](Expr e) { return count(e, repeats_of(e)); }); };
      if (!expressions_[i].is(Op::Dot)) {
        count_all(expressions_[i]);
        if (is_term) totals[{true, (loops_of(expressions_[i]) & ~steady) | sketch_.store().loops}] += 1;
        sketch_.adds_apart |= is_term && !is_float(expressions_[i].dtype());
      }
      const Exprs dots = ir::collect(expressions_[i], Op::Dot);
      if (dots.empty()) continue;
      steady = 0;
      sketch_.dot = dots[0].dot_form();
      const Target::Dot* found = plan_.target.find_dot(*sketch_.dot, plan_.target.lanes(4));
      sketch_.adds_apart = found == nullptr || !found->instruction->accumulates;
      widest = std::max(widest, size_of(i32));
      for (const Expr factor : dots[0].operands().subspan(1)) {
        // The bytes of a word need not be taken out of it.
        count_all(factor.is(Op::Cast) && factor[0].is(Op::Shr) ? factor[0][0] : factor);
        // Less than a word is widened.
        if (size_of(factor.dtype()) * sketch_.dot->depth < 4) totals[{true, loops_of(factor)}] += 0.5;
      }
    }
    for (const auto& [key, instructions] : totals) sketch_.work.push_back({key.second, key.first, instructions});
    sketch_.lanes = std::min(plan_.target.lanes(std::max(widest, sketch_.store().element_bytes)), 64);
  }

  /// How many times the loops inside an expression evaluate a node.
  double repeats_of(Expr e) const {
    double repeats = 1;
    for (const Expr variable : ir::free_variables(e)) {
      const bool is_inner =
          !variable.operands().empty() && std::ranges::count(sketch_.loops, variable, &SketchLoop::index) == 0;
      if (is_inner && !is_step(variable)) repeats *= std::max(plan_.estimate.value(variable.extent()), 1.0);
    }
    return repeats;
  }

  bool is_step(Expr variable) const {
    return std::ranges::any_of(expressions_, [&](Expr root) { return depends_on(root, variable); });
  }

  Plan& plan_;
  Sketch& sketch_;
  const Body& body_;
  Exprs expressions_;
  Exprs offsets_;
  /// The axis of its dot product, if it has one.
  Expr word_axis_;
  /// The indices that are clamped.
  Exprs limits_;
  std::unordered_set<Expr> seen_;
};

}  // namespace

Sketch::Sketch(Plan& plan, const StageNode& stage) {
  const Sketcher sketcher(plan, stage, *this);
  if (const auto found = plan.panels.find(stage.name); found != plan.panels.end()) panel = found->second;
}

}  // namespace tdsl::schedule
