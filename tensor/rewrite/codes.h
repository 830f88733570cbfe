// Constants that are made from small integers, and from scales that a block of them shares.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// `weight`, a float that is made of constants, over new constants that suit a sum along `term`. Each part of it is
/// stored as seldom as it changes along that axis, and integers of up to six bits take only so many, whatever format
/// they came in. The value is the same to the bit. `axes` are all that it may use, and have known extents.
///
///   f32(bytes[j, k / 2] >> k % 2 * 4 & 15) * s[j, k / 32]   becomes   field(codes[k / 4, j], k % 4) * s[j, k / 32]
ir::Expr recoded(ir::Expr weight, ir::Expr term, const ir::Exprs& axes);

}  // namespace tdsl::rewrite
