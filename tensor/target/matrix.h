// A matrix unit, as AMX has it: eight registers of 16 rows by 16 words, and an instruction that adds the product of
// two to a third. The scheduler and lowering both ask here what it takes, and how long that is.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensor/target/core.h"

namespace tdsl {

/// Rows of a register, and words of a row.
inline constexpr int kMatrixSide = 16;
/// Half of the registers hold sums, and the others operands.
inline constexpr int kMatrixSums = 4;
/// Each task that uses the unit ends with this.
inline constexpr std::string_view kReleaseMatrices = "llvm.x86.tilerelease";

/// One step of a tile: `rows` of the left operand, in one or two blocks, by `vectors` of the right, over `words`.
struct MatrixStep {
  double rows;
  int blocks;
  double vectors;
  int words;

  double cycles(const Core& core) const;
};

/// The most words that a step can take, of a loop over so many.
int matrix_words(int64_t count);

}  // namespace tdsl
