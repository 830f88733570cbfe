// The steps of the automatic scheduler, in the order that they run.
#pragma once

#include "tensor/schedule/auto/survey.h"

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

void choose_algorithms(Survey& survey, bool strict);
void choose_inlines(Survey& survey);
/// Fills in `Survey::innermost`.
void choose_layouts(Survey& survey);
/// Fills in `Survey::places`.
void choose_places(Survey& survey);
/// Every free stage is in one group. Hosts come in order.
std::vector<Group> choose_groups(Survey& survey);
/// Drops the places of stages that are computed in pieces after all.
void settle_places(Survey& survey, const std::vector<Group>& groups);
void direct_loops(Survey& survey, const Group& group);
void direct_scatter(Survey& survey, StageNode& stage);

}  // namespace tdsl::schedule
