// Which stages are computed straight into the concat or the pad that would copy them. That saves the copy, but spaces
// out their rows, which may cost them and their other readers more.
#include <algorithm>
#include <unordered_set>

#include "tensor/schedule/auto/cost_model.h"
#include "tensor/schedule/auto/steps.h"
#include "tensor/schedule/containment.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kMaxParts = 64;

double cycles_of(Survey& survey, const Stages& stages) {
  double cycles = 0;
  for (const StageNode* stage : stages) {
    Sketch sketch(survey, *stage);
    cycles += tilings_of(sketch, survey.target)[0].cycles;
  }
  return cycles;
}

bool picks_by_position(const Body& body) {
  return body.accumulators.empty() && body.results[0].is(ir::Op::Select) && !holds(body.results[0][0], ir::kReads);
}

void try_place(Survey& survey, StageNode& part, const StageNode& whole) {
  Stages affected = survey.readers(part);
  if (!Survey::is_free(part) || !part.pinned_because.empty() || survey.places.contains(&part) ||
      survey.layout_of(part).axes != survey.layout_of(whole).axes ||
      !std::ranges::all_of(affected, [](const StageNode* reader) { return Survey::is_free(*reader); }))
    return;
  std::optional<ir::Exprs> corner = corner_in(survey.schedule, part, whole);
  if (!corner) return;
  std::erase(affected, &whole);
  affected.push_back(&part);
  const double bytes = survey.estimate.bytes(part.results()[0]);
  const double copy =
      2 * bytes * (1.0 / std::max(survey.target.vector_bytes, 4) + cycles_per_byte(2 * bytes, survey.target));
  const double before = cycles_of(survey, affected);
  survey.places[&part] = {&whole, std::move(*corner)};
  const bool gains = cycles_of(survey, affected) < before + copy;
  if (gains != (survey.choices.pick(part.name, "place", 2) == 0)) survey.places.erase(&part);
}

}  // namespace

void choose_places(Survey& survey) {
  const Stages& stages = survey.schedule.stages();
  for (size_t i = stages.size(); i-- > 0;) {
    const StageNode& whole = *stages[i];
    if (!Survey::is_free(whole) || whole.owner != nullptr) continue;
    const Outline& outline = survey.outline(whole);
    if (!picks_by_position(outline.body) || outline.inputs.size() > kMaxParts) continue;
    for (StageNode* part : outline.inputs) try_place(survey, *part, whole);
  }
}

void settle_places(Survey& survey, const std::vector<Group>& groups) {
  std::unordered_set<const StageNode*> hosts;
  for (const Group& group : groups) hosts.insert(group.host);
  std::erase_if(survey.places, [&](const auto& place) {
    return !hosts.contains(place.first) || !hosts.contains(place.second.container);
  });
}

}  // namespace tdsl::schedule
