#include "tensor/schedule/complete.h"

#include <algorithm>

#include "tdsl/text.h"
#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/schedule/auto/auto_schedule.h"
#include "tensor/schedule/legality.h"

namespace tdsl::schedule {
namespace {

/// Repeats a callee's directives on the stages that one call of it made.
void inherit(Schedule& schedule, const Stages& copies) {
  const Schedule& callee = *copies[0]->operation->instance->callee->schedule;
  std::unordered_map<std::string, std::string> names;
  for (const StageNode* copy : copies) {
    const ir::Operation* original = copy->operation->instance->original;
    const auto pair_up = [&](const ir::Tensors& theirs, const ir::Tensors& ours) {
      for (size_t i = 0; theirs.size() == ours.size() && i < ours.size(); ++i)
        names.emplace(callee.name_of(theirs[i]), schedule.name_of(ours[i]));
    };
    pair_up(original->results, copy->results());
    pair_up(original->operands, copy->operation->operands);
  }
  // A tensor that an algorithm made is named after its stage.
  const auto translate = [&](const std::string& name) {
    for (size_t end = name.size(); end != std::string::npos && end > 0; end = name.rfind('/', end - 1)) {
      if (const auto found = names.find(name.substr(0, end)); found != names.end())
        return found->second + name.substr(end);
    }
    return std::string();
  };
  for (Directive directive : callee.directives()) {
    directive.tensor = translate(directive.tensor);
    if (!directive.redefines() && !directive.other.empty()) directive.other = translate(directive.other);
    try {
      schedule.apply(std::move(directive));
    } catch (const Error&) {
      // The arguments can rule a directive out, as when they make its tensor constant. It only affected speed.
      continue;
    }
  }
}

void inherit_from_callees(Schedule& schedule) {
  std::vector<Stages> calls;
  std::unordered_map<uint32_t, size_t> place;
  for (StageNode* stage : schedule.stages()) {
    if (stage->operation->instance == nullptr) continue;
    const auto [entry, is_new] = place.emplace(stage->operation->instance->call, calls.size());
    if (is_new) calls.emplace_back();
    calls[entry->second].push_back(stage);
  }
  for (const Stages& copies : calls) {
    if (std::ranges::none_of(copies, &StageNode::is_directed)) inherit(schedule, copies);
  }
}

/// What stands between an attached stage and its host has to run in the same loop.
void place_between(Schedule& schedule) {
  const Stages stages = schedule.stages();
  for (const StageNode* stage : stages) {
    if (stage->placement() != Placement::Attached) continue;
    Stages between = check_attachment(schedule, *stage, *stage->host(), stage->host_loop());
    std::ranges::sort(between, std::greater(), &StageNode::rank);
    for (const StageNode* user : between) {
      schedule.apply({"compute_at",
                      user->name,
                      {stage->host()->loops().nest.loops[stage->host_loop()].name},
                      {},
                      stage->host()->name});
    }
  }
}

void check_strict(const Schedule& schedule) {
  for (const Directive& directive : schedule.directives()) {
    if (!directive.redefines() || !algorithm_of(directive).rounds_differently) continue;
    fail("--strict forbids the {} {}, which the schedule chooses for {}", directive.verb, directive.other,
         source_name(directive.tensor));
  }
}

/// What the authors of a def and of its callees directed.
Schedule& as_directed(const DefNode& def, const Options& options) {
  Schedule& schedule = *ir::make<Schedule>(def, options.weights_file);
  if (def.schedule != nullptr) {
    for (const Directive& directive : def.schedule->directives()) schedule.apply(directive);
  }
  inherit_from_callees(schedule);
  if (options.strict) check_strict(schedule);
  place_between(schedule);
  return schedule;
}

/// Gives plain loops to whatever is left.
const Schedule& finished(Schedule& schedule) {
  for (StageNode* stage : schedule.stages()) {
    if (!stage->is_live() || !stage->has_loops()) continue;
    if (!stage->is_directed()) schedule.apply({"compute_root", stage->name});
    if (stage->placement() == Placement::Undecided) stage->computed().placement = Placement::Root;
  }
  for (StageNode* stage : schedule.stages()) {
    if (stage->is_live() && stage->has_loops() && stage->placement() != Placement::Inline) schedule.open(*stage);
  }
  schedule.check();
  return schedule;
}

}  // namespace

const Schedule& complete(const DefNode& def, const Options& options, const Target& target, Choices* choices) {
  Schedule& schedule = as_directed(def, options);
  Choices usual;
  if (!options.plain) schedule_automatically(schedule, target, options, choices != nullptr ? *choices : usual);
  return finished(schedule);
}

const Schedule& follow(const Schedule& leader, const Options& options, const Target& target) {
  Schedule& schedule = as_directed(leader.def(), options);
  for (size_t i = schedule.directives().size(); i < leader.directives().size(); ++i) {
    if (leader.directives()[i].redefines()) schedule.apply(leader.directives()[i]);
  }
  Choices usual;
  if (!options.plain) schedule_automatically(schedule, target, options, usual, &leader);
  return finished(schedule);
}

std::string to_string(const Schedule& schedule, std::map<std::string, std::vector<std::string>> notes) {
  std::string text = fmt::format("schedule {} {{\n", source_name(schedule.def().name));
  const Directive* previous = nullptr;
  const auto has_loops = [](const Directive& directive) {
    return !directive.redefines() && directive.verb != "inline";
  };
  for (const Directive& directive : schedule.directives()) {
    const bool starts_paragraph =
        previous != nullptr && previous->tensor != directive.tensor && (has_loops(directive) || has_loops(*previous));
    if (starts_paragraph) text += '\n';
    for (const std::string& note : std::exchange(notes[directive.tensor], {})) text += fmt::format("  # {}\n", note);
    text += fmt::format("  {}\n", to_string(directive));
    previous = &directive;
  }
  return text + "}\n";
}

}  // namespace tdsl::schedule
