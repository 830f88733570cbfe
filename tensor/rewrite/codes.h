// Constants that are made from small integers, and from scales that a block of them shares.
#pragma once

#include "tensor/rewrite/algorithm.h"

namespace tdsl::rewrite {

/// Whether `e` is the same throughout each block of so many steps of `term`, whose extent is known.
bool is_steady(ir::Expr e, ir::Expr term, int64_t size);
/// The greatest such size.
int64_t block_of(ir::Expr e, ir::Expr term);

/// `weight`, a float that is made of constants, over new constants that suit a sum along `term`. Each part of it is
/// stored as seldom as it changes along that axis, and integers of up to six bits take only so many, whatever format
/// they came in. The value is the same to the bit. `axes` are all that it may use, and have known extents.
///
///   f32(bytes[j, k / 2] >> k % 2 * 4 & 15) * s[j, k / 32]   becomes   field(codes[j, k / 8], k % 8) * s[j, k / 32]
ir::Expr recoded(ir::Expr weight, ir::Expr term, const ir::Exprs& axes);

/// An integer as `code + shift`, where the code has the type that a dot product takes.
struct Code {
  ir::Expr code;
  int64_t shift;
  /// Four neighbouring codes are the bytes of one word, which was packed tighter.
  bool is_packed;
};

/// The integer `e`, over the constants that `recoded` would store for it. `type` is that of the instruction's operand.
/// None unless it fits a byte and changes at every step. With `levels`, it is a code of up to four bits that stands for
/// the one at its place.
std::optional<Code> code_of(ir::Expr e, DType type, ir::Expr term, const ir::Exprs& axes,
                            std::span<const int> levels = {});

}  // namespace tdsl::rewrite
