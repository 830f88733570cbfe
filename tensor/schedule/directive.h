// One line of a schedule. People and the automatic scheduler act through these alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tdsl::schedule {

struct Directive {
  /// A name in the table of apply.cpp.
  std::string verb;
  std::string tensor;
  /// Loops of `tensor`; for `compute_at`, of `other`.
  std::vector<std::string> loops = {};
  std::vector<int64_t> numbers = {};
  /// The consumer, the tensor packed or prefetched, the algorithm or the instruction.
  std::string other = {};
  /// The loops that it made, filled in when it is applied.
  std::vector<std::string> made = {};

  /// It gives its tensor another definition, which `other` names.
  bool redefines() const;
};

/// As the language writes it.
std::string to_string(const Directive& directive);

}  // namespace tdsl::schedule
