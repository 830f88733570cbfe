// The pieces that a group's host may be cut into.
#pragma once

#include "tensor/schedule/auto/sketch.h"

namespace tdsl::schedule {

/// An open extent that is estimated to be longer than the first may be off by the second, as a factor.
inline constexpr double kLongExtent = 400;
inline constexpr double kRisk = 8;

/// One step of the leading loops, a stretch of the next, and perhaps a stretch of one more.
std::vector<Part> pieces_of(const Sketch& sketch);
/// One step of all the output loops but the last two. Of a matrix, as many rows as a tile may want.
Part rows_of(const Sketch& sketch);
/// How many pieces threads can count on, since an open extent may well be shorter than estimated.
double sure_pieces(const Sketch& sketch, const Part& piece);

}  // namespace tdsl::schedule
