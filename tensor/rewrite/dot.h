// `t.dot(instruction)`: a sum of products in the form that one of the table's instructions takes.
#pragma once

#include "tensor/rewrite/algorithm.h"
#include "tensor/rewrite/sizes.h"
#include "tensor/target/instruction.h"

namespace tdsl::rewrite {

/// Stores the factors in the instruction's types, and sums several neighbouring terms at a time. With integers it is
/// exact, and their zero points leave the loop:
///
///   sum[k: K]((i32(a[i, k]) - z) * i32(b[k, j]))
///   becomes   sum[p: K / 4](dot[d: 4](left[i, 4 p + d], right[4 p + d, j])) - z * sums[j]
std::optional<ir::Exprs> use_dot(const Definition& definition, const Instruction& instruction);

/// About how long that takes on the target, conversions included; none if it does not apply.
std::optional<double> dot_cycles(const Definition& definition, const Instruction& instruction, const Sizes& sizes);

/// The algorithm `halved`: reads the `bf16` copy that an earlier product has made of a tensor, in its place.
std::optional<ir::Exprs> read_rounded(const Definition& definition);

}  // namespace tdsl::rewrite
