// One line of a schedule. People and the automatic scheduler act through these alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tdsl::schedule {

enum class Verb : uint8_t {
  Algorithm,
  Inline,
  ComputeRoot,
  Split,
  Fuse,
  Reorder,
  Store,
  StoreIn,
  Parallel,
  Vectorize,
  Unroll,
  ComputeAt,
  Pack,
  Prefetch,
};

struct Directive {
  Verb verb;
  std::string tensor;
  /// Loops of `tensor`; for `ComputeAt`, of `other`.
  std::vector<std::string> loops = {};
  std::vector<int64_t> numbers = {};
  /// The consumer, the tensor packed or prefetched, or the algorithm.
  std::string other = {};
  /// The loops that it made, filled in when it is applied.
  std::vector<std::string> made = {};
};

/// As the language writes it.
std::string to_string(const Directive& directive);

}  // namespace tdsl::schedule
