#include "tensor/schedule/auto/auto_schedule.h"

#include "tensor/schedule/auto/steps.h"

namespace tdsl::schedule {

void schedule_automatically(Schedule& schedule, const Target& target, const Options& options, Choices& choices) {
  Plan plan(schedule, target, options, choices);
  choose_algorithms(plan);
  choose_inlines(plan);
  choose_layouts(plan);
  choose_places(plan);
  const std::vector<Group> groups = choose_groups(plan);
  settle_places(plan, groups);
  for (const Group& group : groups) direct_loops(plan, group);
  for (StageNode* stage : schedule.stages()) {
    if (stage->is_live() && !stage->is_directed() && stage->as<ir::Scatter>() != nullptr) direct_scatter(plan, *stage);
  }
}

}  // namespace tdsl::schedule
