#include "tensor/lower/sharing.h"

#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/lower/steps.h"
#include "tensor/schedule/containment.h"
#include "tensor/schedule/updates.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;
using ir::Tensor;
using ir::Tensors;
using schedule::StageNode;

/// A smaller state is copied sooner than journalled, where a scatter may write each element any number of times.
constexpr int64_t kSmallState = 1 << 14;
/// The most entries that a journal plans for at the least dimensions, if the state's size is open.
constexpr int64_t kLongestJournal = 1 << 20;

bool has(const Tensors& tensors, Tensor tensor) { return std::ranges::find(tensors, tensor) != tensors.end(); }

/// It computes each element by itself, and stores it once.
bool is_simple(const StageNode& stage) {
  return stage.as<ir::Compute>() != nullptr && stage.results().size() == 1 && stage.loops().guests.empty() &&
         stage.loops().packs.empty();
}

}  // namespace

class Coalescer {
 public:
  Coalescer(Sharing& result, const schedule::ControlFlow& flow)
      : result_(result), schedule_(result.schedule_), steps_(steps_of(schedule_, flow)) {}

  void run() {
    std::vector<size_t> moves;
    std::vector<size_t> failures;
    for (size_t i = 0; i < steps_.size(); ++i) {
      sources_.push_back(source_of(steps_[i]));
      if (sources_[i] != nullptr) moves.push_back(i);
      if (steps_[i].may_fail) failures.push_back(i);
      for (const Tensor read : steps_[i].reads) readers_[read].push_back(i);
      for (const Tensor written : steps_[i].writes) writers_[written].push_back(i);
    }
    fails_later_ = leading_to(failures, nullptr);

    // A chain of updates comes together first, since its parameter can take it only as a whole.
    std::ranges::sort(moves, {},
                      [&](size_t i) { return std::pair(is_state(sources_[i]) || is_state(target_of(i)), i); });
    for (const size_t i : moves) try_join(result_.owner_of(sources_[i]), result_.owner_of(target_of(i)));

    for (size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].stage == nullptr) continue;
      const Tensor owner = result_.owner_of(target_of(i));
      if (sources_[i] != nullptr && result_.owner_of(sources_[i]) == owner) {
        result_.idle_.insert(steps_[i].stage);
      } else if (is_state(owner) && is_at_risk(i)) {
        result_.journal_lengths_.emplace(steps_[i].stage, journal_length(steps_[i]));
      }
    }
  }

 private:
  Tensor target_of(size_t step) const { return steps_[step].writes[0]; }
  bool is_state(Tensor tensor) const { return has(schedule_.def().states, tensor); }
  bool is_at_risk(size_t step) const { return steps_[step].may_fail || fails_later_[step]; }

  bool is_output(Tensor tensor) const {
    return std::ranges::any_of(schedule_.outputs(),
                               [&](Tensor each) { return variable_of(schedule_, each) == tensor; });
  }

  /// It is whole and row-major in a buffer that may be written. A scalar is better off in a register.
  bool can_share(Tensor tensor) const {
    const StageNode& stage = schedule_.stage_of(tensor);
    if (stage.is_folded() || stage.placement() != schedule::Placement::Root || ir::product(tensor->shape) == 1)
      return false;
    if (stage.as<ir::Input>() != nullptr) return is_state(tensor);
    if (is_output(tensor) && !std::ranges::all_of(tensor->shape, schedule::is_known_at_entry)) return false;
    return !stage.has_loops() || (stage.layout().axes.empty() && !stage.computed().container &&
                                  stage.computed().parts.empty() && !ir::is_sparse(tensor));
  }

  /// What the step copies whole and unchanged, if the two could share.
  Tensor source_of(const Step& step) const {
    if (step.stage == nullptr || !is_simple(*step.stage) || !step.stage->elements[0].is(Op::Read)) return nullptr;
    const Expr element = schedule_.expand(step.stage->elements[0]);
    if (!element.is(Op::Read) || element.tensor()->shape != step.writes[0]->shape ||
        element.tensor()->shape != step.stage->results()[0]->shape ||
        element != ir::simplify(ir::read(element.tensor(), step.stage->axes)))
      return nullptr;
    const Tensor source = variable_of(schedule_, element.tensor());
    return can_share(source) && can_share(step.writes[0]) ? source : nullptr;
  }

  /// For each step, whether one of `goals` may come after it with no write of `kept` in between.
  std::vector<bool> leading_to(std::vector<size_t> goals, Tensor kept) const {
    std::vector<bool> leads(steps_.size());
    while (!goals.empty()) {
      const size_t goal = goals.back();
      goals.pop_back();
      for (const size_t before : steps_[goal].previous) {
        if (!leads[before] && !has(steps_[before].writes, kept)) goals.push_back(before);
        leads[before] = true;
      }
    }
    return leads;
  }

  bool is_needed_after(Tensor tensor, size_t step) {
    const auto [entry, is_new] = needed_.try_emplace(tensor);
    if (is_new) entry->second = leading_to(readers_[tensor], tensor);
    return entry->second[step];
  }

  /// Whether each element of the stage reads `tensor` only at its own place, and may so replace it.
  bool reads_in_step(const StageNode& stage, Tensor tensor) const {
    if (!is_simple(stage) || stage.results()[0]->shape != tensor->shape) return false;
    const Expr element = schedule_.expand(stage.elements[0]);
    return !holds(element, ir::kLoops) && std::ranges::all_of(ir::collect(element, Op::Read), [&](Expr read) {
      return variable_of(schedule_, read.tensor()) != tensor ||
             read == ir::simplify(ir::read(read.tensor(), stage.axes));
    });
  }

  bool would_spoil(size_t i, Tensor other) {
    const Step& step = steps_[i];
    if (sources_[i] == other) return false;
    return has(step.writes, other) || is_needed_after(other, i) ||
           (has(step.reads, other) && !reads_in_step(*step.stage, other));
  }

  bool would_spoil(const Tensors& written, const Tensors& others) {
    for (const Tensor tensor : written) {
      for (const size_t step : writers_[tensor]) {
        if (std::ranges::any_of(others, [&](Tensor other) { return would_spoil(step, other); })) return true;
      }
    }
    return false;
  }

  /// Null unless the step is a scatter whose journal can be planned, and costs less than a copy.
  Expr journal_length(const Step& step) const {
    const StageNode& stage = *step.stage;
    const auto* scatter = stage.as<ir::Scatter>();
    if (scatter == nullptr || !step.times || !stage.loops().guests.empty()) return {};
    for (size_t axis = 0; axis < scatter->indices.size(); ++axis) {
      if (!schedule::is_repeatable(schedule_.expand(stage.elements[axis]))) return {};
    }
    Expr length = step.times;
    Expr least = ir::cast(f64, step.times);
    for (const Expr axis : stage.axes) {
      if (!schedule::is_known_at_entry(axis.extent()) || !schedule::is_known_at_entry(axis.first())) return {};
      length = ir::simplify(length * max(axis.extent(), 0));
      least = least * ir::cast(f64, axis.extent());
    }
    least = ir::simplify(ir::transform(least, [](Expr e) { return e.is(Op::Variable) ? Expr(1) : e; }));
    const std::optional<int64_t> size = ir::constant_value(ir::product(scatter->base->shape));
    const bool is_unbounded = !length.is(Op::Constant) && (scatter->combine || step.times != 1);
    if (size && *size <= kSmallState && is_unbounded) return {};
    const int64_t most = size ? *size / 2 : kLongestJournal;
    return least.is(Op::Constant) && least.float_value() <= static_cast<double>(most) ? length : Expr();
  }

  bool survives_failure(const Tensors& members) {
    return std::ranges::all_of(members, [&](Tensor member) {
      return std::ranges::all_of(writers_[member], [&](size_t i) {
        return has(members, sources_[i]) || !is_at_risk(i) || journal_length(steps_[i]);
      });
    });
  }

  Tensors& members_of(Tensor owner) { return members_.try_emplace(owner, Tensors{owner}).first->second; }

  void try_join(Tensor a, Tensor b) {
    const auto is_port = [&](Tensor tensor) { return is_state(tensor) || is_output(tensor); };
    if (a == b || (is_port(a) && is_port(b))) return;
    if (is_port(b)) std::swap(a, b);
    if (would_spoil(members_of(a), members_of(b)) || would_spoil(members_of(b), members_of(a))) return;
    Tensors all = members_of(a);
    all.insert(all.end(), members_of(b).begin(), members_of(b).end());
    if (is_state(a) && !survives_failure(all)) return;
    for (const Tensor member : members_of(b)) result_.owners_[member] = a;
    members_of(a) = std::move(all);
  }

  Sharing& result_;
  const schedule::Schedule& schedule_;
  const std::vector<Step> steps_;
  /// By step.
  Tensors sources_;
  std::vector<bool> fails_later_;
  std::unordered_map<Tensor, std::vector<size_t>> readers_;
  std::unordered_map<Tensor, std::vector<size_t>> writers_;
  std::unordered_map<Tensor, std::vector<bool>> needed_;
  /// By owner.
  std::unordered_map<Tensor, Tensors> members_;
};

Sharing::Sharing(const schedule::Schedule& schedule, const schedule::ControlFlow& flow) : schedule_(schedule) {
  Coalescer(*this, flow).run();
}

Tensor Sharing::owner_of(Tensor tensor) const {
  const Tensor variable = variable_of(schedule_, tensor);
  const auto found = owners_.find(variable);
  return found == owners_.end() ? variable : found->second;
}

Expr Sharing::journal_length(const StageNode& scatter) const {
  const auto found = journal_lengths_.find(&scatter);
  return found == journal_lengths_.end() ? Expr() : found->second;
}

}  // namespace tdsl::lowering
