// Which stages are computed straight into the concat or the pad that would copy them. That saves the copy, but spaces
// out their rows, which may cost them and their other readers more.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "tensor/schedule/auto/cost_model.h"
#include "tensor/schedule/auto/steps.h"
#include "tensor/schedule/containment.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kMaxParts = 64;

double cycles_of(Plan& plan, const Stages& stages) {
  double cycles = 0;
  for (const StageNode* stage : stages) {
    Sketch sketch(plan, *stage);
    cycles += tilings_of(sketch, plan.target)[0].cycles;
  }
  return cycles;
}

bool picks_by_position(const Body& body) {
  return body.accumulators.empty() && body.results[0].is(ir::Op::Select) && !holds(body.results[0][0], ir::kReads);
}

void try_place(Plan& plan, StageNode& part, StageNode& whole) {
  Stages affected = plan.readers(part);
  if (!Plan::is_free(part) || part.is_pinned() || plan.places.contains(&part) ||
      plan.layout_of(part).axes != plan.layout_of(whole).axes ||
      !std::ranges::all_of(affected, [](const StageNode* reader) { return Plan::is_free(*reader); }))
    return;
  std::optional<ir::Exprs> corner = corner_in(plan.schedule, part, whole);
  if (!corner) return;
  std::erase(affected, &whole);
  affected.push_back(&part);
  const double bytes = plan.estimate.bytes(part.results()[0]);
  const int width = std::max(plan.target.vector_bytes, 4);
  const double copy = cycles({.accesses = 4 * bytes / width, .vector_bytes = width}, *plan.target.core) +
                      cycles({.moved = 2 * bytes, .working_set = 2 * bytes}, *plan.target.core);
  const double before = cycles_of(plan, affected);
  plan.places[&part] = {&whole, std::move(*corner)};
  std::array options = {Choices::Option{"in place", cycles_of(plan, affected)},
                        Choices::Option{"copied", before + copy}};
  const bool gains = options[0].cycles < options[1].cycles;
  const auto describe = [&](size_t i) { return options[gains ? i : 1 - i]; };
  if (gains != (plan.choices.pick(part.name, "place", 2, describe) == 0)) plan.places.erase(&part);
}

}  // namespace

void choose_places(Plan& plan) {
  const Stages& stages = plan.schedule.stages();
  for (size_t i = stages.size(); i-- > 0;) {
    StageNode& whole = *stages[i];
    if (!Plan::is_free(whole) || whole.is_copy()) continue;
    const Fused& fused = plan.fused(whole);
    if (!picks_by_position(fused.body) || fused.inputs.size() > kMaxParts) continue;
    // There a padded copy is made a row at a time.
    if (plan.target.saves_memory && fused.inputs.size() == 1) continue;
    for (StageNode* part : fused.inputs) try_place(plan, *part, whole);
  }
}

void settle_places(Plan& plan, const std::vector<Group>& groups) {
  std::unordered_set<const StageNode*> hosts;
  for (const Group& group : groups) hosts.insert(group.host);
  std::erase_if(plan.places,
                [&](const auto& place) { return !hosts.contains(place.first) || !hosts.contains(place.second.stage); });
}

}  // namespace tdsl::schedule
