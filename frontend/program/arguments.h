// Matches a call's arguments to parameters.
#pragma once

#include <optional>
#include <vector>

#include "frontend/program/reporter.h"
#include "tdsl/registry.h"

namespace tdsl::syntax {

/// For each parameter its argument, or null if it is left out; then any further ones of a variadic signature.
/// Reports what does not match, with a note at `declaration` if there is one, and then gives nothing.
std::optional<std::vector<const Expr*>> match_arguments(const Expr& call, const OperatorInfo& signature,
                                                        const Name* declaration, Reporter& reporter);

}  // namespace tdsl::syntax
