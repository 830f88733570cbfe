#include "tensor/schedule/auto/auto_schedule.h"

#include <algorithm>

#include "tensor/schedule/auto/steps.h"

namespace tdsl::schedule {
namespace {

void find_panels(Plan& plan, const Schedule& leader) {
  const auto is_constant = [&](const Staging& pack) { return leader.stage_of(pack.tensor).is_folded(); };
  for (const StageNode* stage : leader.stages()) {
    if (!stage->is_open() || std::ranges::none_of(stage->loops().packs, is_constant)) continue;
    const Nest& nest = stage->loops().nest;
    if (nest.order.empty() || nest.loops[nest.order.back()].kind != ir::LoopKind::Vectorized) continue;
    Panel& panel = plan.panels[stage->name] = {nest.loops[nest.order.back()].reduces};
    // The lanes, and then the vectors of a tile.
    for (LoopId loop = nest.order.back();;) {
      const auto split = std::ranges::find(nest.relations, loop, &Relation::inner);
      panel.width = split == nest.relations.end() ? 0 : split->size.value_or(0);
      if (panel.width == 0 || nest.loops[split->outer].kind != ir::LoopKind::Unrolled) break;
      loop = split->whole;
    }
  }
}

}  // namespace

void schedule_automatically(Schedule& schedule, const Target& target, const Options& options, Choices& choices,
                            const Schedule* leader) {
  Plan plan(schedule, target, options, choices);
  leader != nullptr ? find_panels(plan, *leader) : choose_algorithms(plan);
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
