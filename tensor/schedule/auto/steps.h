// The steps of the automatic scheduler, in the order that they run.
#pragma once

#include "tensor/schedule/auto/plan.h"

namespace tdsl::schedule {

/// Stages that are computed a piece at a time, inside the loops of the last of them.
struct Group {
  StageNode* host;
  /// For each loop of the host's sketch, the size of a piece. Empty if the host is alone.
  Part piece = {};
  /// Consumers first.
  std::vector<std::pair<StageNode*, Part>> guests = {};
  /// A piece takes one term of the host's reduction.
  bool cuts_terms = false;
};

void choose_algorithms(Plan& plan);
void choose_inlines(Plan& plan);
/// Fills in `Plan::innermost`.
void choose_layouts(Plan& plan);
/// Fills in `Plan::places`.
void choose_places(Plan& plan);
/// Every free stage is in one group. Hosts come in order.
std::vector<Group> choose_groups(Plan& plan);
/// Drops the places of stages that are computed in pieces after all.
void settle_places(Plan& plan, const std::vector<Group>& groups);
void direct_loops(Plan& plan, const Group& group);
void direct_scatter(Plan& plan, StageNode& stage);

}  // namespace tdsl::schedule
