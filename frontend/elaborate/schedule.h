// Gives a def the directives of its schedule block.
#pragma once

#include "frontend/elaborate/evaluator.h"

namespace tdsl::syntax {

/// Reports each directive that is refused, and skips those that depend on one.
void apply_schedule(const Schedule& schedule, const tdsl::Def& def, const Resolution& resolution, Evaluator& evaluator,
                    Reporter& reporter);

}  // namespace tdsl::syntax
