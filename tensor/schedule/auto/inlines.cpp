// Which tensors are never stored. Consumers are decided first, so that each producer knows how often it would run.
#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/look_up.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/schedule/auto/steps.h"
#include "tensor/schedule/control_flow.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Op;

/// The most nodes that a stage may grow to.
constexpr int64_t kMaxSize = 400;
/// Work that is repeated may cost this many instructions for each element, which is about what storing it would.
constexpr double kMaxRepeatedCost = 1.5;
constexpr double kMaxWidenings = 8;
constexpr double kMaxDequantizations = 2;
constexpr size_t kMaxViewUses = 256;
constexpr int kMaxEpilogue = 4;

/// One read, in a stage that keeps its loops.
struct Use {
  const StageNode* root;
  Expr read;
  double times;
  /// Some condition decides whether it is needed.
  bool is_guarded = false;
  /// It is in the term of a reduction.
  bool is_term = false;
  /// It is the whole term of a sum.
  bool is_summand = false;
  /// It picks from a table.
  bool is_key = false;
};

struct Root {
  int64_t size = 0;
  bool has_reduction = false;
  /// It is a concat or a pad, so far.
  bool only_moves = false;
  /// One stage reads it, and not through a window.
  bool is_read_once = false;
  std::unordered_set<Expr> seen;
};

/// What a stage's own definition is like.
struct Features {
  int64_t size = 0;
  /// For each element.
  double cost = 0;
  int reads = 0;
  /// It only moves data, or picks it by position.
  bool only_moves = true;
  bool chooses = false;
  bool clamps = false;
  bool switches = false;
};

Features features_of(const StageNode& stage, const Estimator& estimate) {
  Features features;
  for (const Expr given : stage.elements) {
    const Expr element = estimate.plain(given);
    features.switches |= !switches_of(element).empty();
    ir::visit(element, [&](Expr e) {
      ++features.size;
      const bool is_position = !holds(e, ir::kReads) && (e.dtype() == i64 || e.dtype() == boolean) && e != element;
      features.clamps |= is_position && (e.is(Op::Min) || e.is(Op::Max) || e.is(Op::Abs) || e.is(Op::Select));
      if (is_position) return true;
      const bool picks = e.is(Op::Select) && !holds(e[0], ir::kReads);
      const bool is_gather =
          e.is(Op::Read) && std::ranges::any_of(e.operands(), [](Expr i) { return holds(i, ir::kReads); });
      features.chooses |= picks;
      features.only_moves &= picks || e.is(Op::Constant) || (e.is(Op::Read) && !is_gather);
      features.reads += e.is(Op::Read) ? 1 : 0;
      // A second operand as large as the result is a second load.
      const bool is_large = e.is(Op::Read) && features.reads > 1 && e.tensor()->shape == stage.results()[0]->shape;
      features.cost += cost_of_operation(e) + (is_large ? 1 : 0) + (is_gather ? 8 : 0);
      return true;
    });
  }
  return features;
}

/// Whether each index is a constant, or moves with one variable of its own.
bool is_direct(Expr read) {
  ir::Exprs seen;
  for (const Expr index : read.operands()) {
    const ir::Exprs variables = ir::collect(index, Op::Variable);
    if (variables.empty()) continue;
    if (variables.size() > 1 || std::ranges::count(seen, variables[0]) > 0) return false;
    if (!ir::simplify(index - variables[0]).is(Op::Constant)) return false;
    seen.push_back(variables[0]);
  }
  return true;
}

class Inliner {
 public:
  explicit Inliner(Plan& plan) : plan_(plan), flow_(plan.schedule) {
    for (const StageNode* stage : plan.schedule.stages()) {
      for (const ir::Tensor tensor : stage->is_live() ? tensors_used_outside_loops(*stage) : ir::Tensors()) {
        kept_.insert(&plan.schedule.stage_of(tensor));
      }
    }
  }

  void run() {
    const Stages& stages = plan_.schedule.stages();
    Stages chosen;
    for (size_t i = stages.size(); i-- > 0;) {
      StageNode& stage = *stages[i];
      if (!stage.is_live() || !stage.has_loops()) continue;
      const Features features = features_of(stage, plan_.estimate);
      const bool is_chosen = Plan::is_free(stage) && should_inline(stage, features);
      if (is_chosen) chosen.push_back(&stage);
      is_chosen || stage.placement() == Placement::Inline ? pass_on(stage, features) : make_root(stage, features);
    }
    for (size_t i = chosen.size(); i-- > 0;) plan_.schedule.apply({"inline", chosen[i]->name});
  }

 private:
  static bool holds_any(const StageNode& stage, unsigned contents) {
    return std::ranges::any_of(stage.elements, [&](Expr e) { return holds(e, contents); });
  }

  /// A product of two elements that one stage gives.
  static bool is_square(const StageNode& stage) {
    const Expr e = stage.elements[0];
    return stage.elements.size() == 1 && e.is(Op::Mul) && is_float(e.dtype()) && e[0].is(Op::Read) &&
           e[1].is(Op::Read) && e[0].tensor()->producer == e[1].tensor()->producer &&
           std::ranges::equal(e[0].operands(), e[1].operands());
  }

  /// Whether element-wise steps lead back from it to a reduction.
  static bool follows_reduction(const StageNode& stage, int steps) {
    return steps > 0 && std::ranges::any_of(stage.producers, [&](const StageNode* producer) {
             if (!Plan::is_free(*producer) || producer->results()[0]->shape != stage.results()[0]->shape) return false;
             return holds_any(*producer, ir::kLoops) || switches_by_phase(*producer) ||
                    follows_reduction(*producer, steps - 1);
           });
  }

  /// A contraction reads it over and over, and wants it laid out plainly.
  static bool is_reused(const Use& use) { return use.is_term && rewrite::is_reused(use.read, use.root->axes); }

  /// Whether neighbouring elements of its reader may need the same rows.
  static bool is_windowed(const Use& use) {
    return std::ranges::any_of(use.read.operands(), [&](Expr index) {
      const auto is_used = [&](Expr axis) { return depends_on(index, axis); };
      return std::ranges::any_of(use.root->axes, is_used) && ir::collect(index, Op::Variable).size() > 1;
    });
  }

  /// Whether it narrows what it reads, so that inlining it might leave something wider to be stored whole.
  bool keeps_memory_low(const StageNode& stage, const std::vector<Use>& uses) {
    const auto width = [](const StageNode* each) { return each->is_folded() ? 0 : size_of(each->results()[0]->dtype); };
    if (std::ranges::none_of(stage.producers, [&](const StageNode* input) { return width(input) > width(&stage); }))
      return false;
    const Use& use = uses[0];
    const Root& root = roots_[use.root];
    return uses.size() > 1 || use.is_guarded || root.has_reduction || !is_direct(use.read) ||
           (width(use.root) > width(&stage) && !root.is_read_once && !use.root->is_output);
  }

  bool should_inline(const StageNode& stage, const Features& features) {
    const std::vector<Use>& uses = uses_[&stage];
    if (stage.is_pinned() || stage.computed().reads_old_state || kept_.contains(&stage) ||
        ir::is_sparse(stage.results()[0]) || holds_any(stage, ir::kChecks) || uses.empty())
      return false;
    const auto all = [&](const auto& test) { return std::ranges::all_of(uses, test); };
    if (features.only_moves && !features.chooses && !features.clamps) {
      return uses.size() <= kMaxViewUses && all([&](const Use& use) { return use.read->height < kMaxSize / 8; });
    }
    if (!all([&](const Use& use) { return &flow_.of(*use.root) == &flow_.of(stage); })) return false;
    const bool is_margin = features.only_moves && features.reads == 1 && !features.switches;
    const bool saves_memory = plan_.target.saves_memory;
    if (saves_memory && (is_margin ? std::ranges::any_of(uses, &Use::is_term) : keeps_memory_low(stage, uses)))
      return false;
    if (is_margin)
      return uses.size() <= kMaxViewUses && std::ranges::none_of(uses, is_reused) &&
             all([&](const Use& use) { return roots_[use.root].size < 8 * kMaxSize; });

    // As a reduction's epilogue it costs no pass of its own either, and can then be stored in place.
    const auto is_joined = [&](const Use& use) { return use.is_guarded && roots_[use.root].only_moves; };
    if (!saves_memory && !features.only_moves && std::ranges::any_of(uses, is_joined) &&
        follows_reduction(stage, kMaxEpilogue))
      return false;

    // Shuffles look up a whole vector of bytes in the time that they take for the few lanes of a wider type.
    const bool makes_bytes = !features.only_moves && size_of(stage.results()[0]->dtype) == 1;
    if (makes_bytes && !plan_.target.is_small() && std::ranges::any_of(uses, &Use::is_key)) return false;

    const auto count = static_cast<int64_t>(uses.size());
    if (!all([&](const Use& use) { return roots_[use.root].size + count * features.size <= kMaxSize; })) return false;
    double times = 0;
    for (const Use& use : uses) times += use.times;
    const double elements =
        plan_.estimate.points(stage.results()[0]->shape) * static_cast<double>(stage.results().size());
    const double repeats = times / std::max(elements, 1.0) - 1;
    // A window's sum multiplies as it adds, for nothing.
    if (is_square(stage) && all([](const Use& use) { return use.is_summand && !is_reused(use); })) return true;
    // A few rows of a tile share what a load widens.
    const Expr first = stage.elements[0];
    if (stage.elements.size() == 1 && first.is(Op::Cast) && first[0].is(Op::Read) && is_half(first[0].dtype()) &&
        repeats < kMaxWidenings)
      return true;
    // Stored, it would be four times the bytes that it comes from.
    if (rewrite::is_dequantization(first) && repeats <= kMaxDequantizations) return true;
    if (!holds_any(stage, ir::kLoops) && !features.switches && !switches_by_phase(stage)) {
      return repeats * std::max(features.cost, 1.0) <= kMaxRepeatedCost;
    }
    // The consumer takes over its loops, and becomes their epilogue.
    const Use& use = uses[0];
    return count == 1 && repeats <= 0 && !use.is_guarded && !use.root->is_directed() &&
           !roots_[use.root].has_reduction && use.root->as<ir::Compute>() != nullptr && is_direct(use.read);
  }

  /// As in `y % 4 == 0 ? a : b`, which is only fast where the loop over `y` is unrolled by 4.
  static bool switches_by_phase(const StageNode& stage) {
    return std::ranges::any_of(stage.elements, [](Expr element) {
      return std::ranges::any_of(ir::collect(element, Op::Select), [](Expr choice) {
        return choice[0].is(Op::Eq) && !holds(choice[0], ir::kReads) && !ir::collect(choice[0], Op::Mod).empty();
      });
    });
  }

  void make_root(const StageNode& stage, const Features& features) {
    roots_[&stage].size = features.size;
    roots_[&stage].is_read_once = uses_[&stage].size() == 1 && !is_windowed(uses_[&stage][0]);
    roots_[&stage].only_moves = features.only_moves;
    roots_[&stage].has_reduction = holds_any(stage, ir::kLoops) || switches_by_phase(stage);
    const Use whole{&stage, {}, plan_.estimate.points(ir::extents_of(stage.axes))};
    for (const Expr element : stage.elements) add_uses(element, whole);
  }

  void pass_on(const StageNode& stage, const Features& features) {
    for (const Use& use : std::exchange(uses_[&stage], {})) {
      Root& root = roots_[use.root];
      root.size += features.only_moves && !features.chooses ? 0 : features.size;
      root.only_moves &= features.only_moves;
      root.has_reduction |= holds_any(stage, ir::kLoops) || switches_by_phase(stage);
      const ir::Exprs indices(use.read.operands().begin(), use.read.operands().end());
      add_uses(ir::simplify(ir::substitute(stage.elements[use.read.tensor()->position], stage.axes, indices)), use);
    }
  }

  void add_uses(Expr e, Use use) {
    if (!holds(e, ir::kReads) || !roots_[use.root].seen.insert(e).second) return;
    if (e.is(Op::Read)) {
      use.read = e;
      uses_[&plan_.schedule.stage_of(e.tensor())].push_back(use);
      use.is_key = ir::is_table_read(e);
    }
    const bool chooses = is_conditional(e.op());
    for (size_t i = 0; i < e.operands().size(); ++i) {
      use.is_guarded |= chooses && i > 0;
      use.is_summand = e.is(Op::Reduce) && e.reducer() == ir::Reducer::Sum;
      if (!binds(e, i)) {
        add_uses(e[i], use);
      } else if (!e[i].operands().empty()) {
        for (const Expr bound : e[i].operands()) add_uses(bound, use);
        use.times *= std::max(plan_.estimate.value(e[i].extent()), 1.0);
        use.is_term = true;
      }
    }
  }

  Plan& plan_;
  const ControlFlow flow_;
  std::unordered_set<const StageNode*> kept_;
  std::unordered_map<const StageNode*, std::vector<Use>> uses_;
  std::unordered_map<const StageNode*, Root> roots_;
};

}  // namespace

void choose_inlines(Plan& plan) { Inliner(plan).run(); }

}  // namespace tdsl::schedule
