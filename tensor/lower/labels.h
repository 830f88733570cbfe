// The names that an output's indices stand for.
#pragma once

#include "tdsl/def.h"
#include "tensor/ir/module.h"

namespace tdsl::lowering {

/// One for each def `<output>_names` that takes nothing and gives a constant matrix of `u8`, where another def has that
/// output. Each row is a name, ended by a zero.
std::vector<ir::Labels> labels_of(const std::vector<Def>& defs);

}  // namespace tdsl::lowering
