// Bytes that are looked up in a table of sixteen, which vector units do in one shuffle.
#pragma once

#include <array>

#include "tensor/ir/intrinsic.h"

namespace tdsl::ir {

/// The `u32` whose bytes are the table's at those of `codes`, each of which is under 16.
Expr look_up(Expr codes, const std::array<uint8_t, 16>& table);
/// Its operands are the codes, and then the table as four words.
extern const Intrinsic kLookUp;

}  // namespace tdsl::ir
