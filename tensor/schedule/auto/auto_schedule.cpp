#include "tensor/schedule/auto/auto_schedule.h"

#include "tensor/schedule/auto/steps.h"

namespace tdsl::schedule {

void schedule_automatically(Schedule& schedule, const Target& target, bool strict, Choices& choices) {
  Survey survey(schedule, target, choices);
  choose_algorithms(survey, strict);
  choose_inlines(survey);
  choose_layouts(survey);
  choose_places(survey);
  const std::vector<Group> groups = choose_groups(survey);
  settle_places(survey, groups);
  for (const Group& group : groups) direct_loops(survey, group);
  for (StageNode* stage : schedule.stages()) {
    if (stage->is_live() && !stage->is_directed && stage->as<ir::Scatter>() != nullptr) direct_scatter(survey, *stage);
  }
}

}  // namespace tdsl::schedule
