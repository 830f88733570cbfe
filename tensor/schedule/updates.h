// Scatters into a state, be it a loop's or an `inout` parameter. Lowering does one in place if nothing needs the old
// value afterwards, and these help to make that so.
#pragma once

#include <unordered_set>
#include <vector>

#include "tensor/value/def_node.h"

namespace tdsl::schedule {

/// Whether it is a scatter whose base is a state, or a state that others have updated.
bool updates_state(const ir::Operation* operation, const DefNode& def);

/// Moves what reads the old value of such a scatter ahead of it, in a list of operations that stays in an order of
/// dependence. Returns those readers that are small, and are better stored than inlined into what comes later.
std::unordered_set<const ir::Operation*> read_before_updates(std::vector<const ir::Operation*>& order,
                                                             const DefNode& def);

/// Whether an expression is cheap, and has the same value however its loops are scheduled.
bool is_repeatable(ir::Expr e);

}  // namespace tdsl::schedule
