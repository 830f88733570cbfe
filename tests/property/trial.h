// One trial of the property test: a program, and all that is needed to run it again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tdsl/program.h"

namespace tdsl::property {

/// Outputs whose names start with this are compared within a tolerance. All others hold whole numbers small enough
/// for any order of summing to be exact, and are compared exactly.
inline constexpr std::string_view kRough = "rough";

struct Trial {
  std::string source;
  /// The sizes of its symbolic dimensions.
  std::map<std::string, int64_t> sizes;
  uint64_t seed = 0;
  int threads = 1;
  bool plain = false;
  bool strict = false;
  /// Empty for this machine's.
  std::string cpu;

  /// A .tdsl file whose first line, a comment, holds the rest.
  std::string text() const;
  static Trial parse(const std::string& text);

  /// Random data for each parameter, which depends only on the seed and the parameter's name and type.
  std::vector<Array> arguments(const Program& program) const;
};

/// Compiles and runs the trial beside the reference evaluator, in a process of its own. Gives what went wrong, as a
/// kind of failure, a colon and the details; or nothing.
/// Unless it `compiles`, it stops after lowering.
std::string check(const Trial& trial, bool compiles = true);

/// A program that the evaluator accepts, with a legal schedule or none.
Trial random_trial(uint64_t seed);

/// A smaller trial that fails in the same way.
Trial shrink(Trial trial, const std::string& failure);

}  // namespace tdsl::property
