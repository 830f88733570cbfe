// Copies between two strided layouts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tdsl {

/// One loop of a copy. Steps are in elements; `from` may be zero or negative.
struct CopyLoop {
  int64_t count;
  int64_t to;
  int64_t from;
};

/// Runs the nest `loops`, innermost first, over elements of 1, 2, 4 or 8 bytes. It uses `loops` as scratch.
void copy_strided(std::byte* to, const std::byte* from, int element_size, std::span<CopyLoop> loops);

}  // namespace tdsl
