// The points at which the automatic scheduler could have decided otherwise, for a search to try.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tdsl/function_ref.h"

namespace tdsl::schedule {

class Choices {
 public:
  struct Point {
    std::string tensor;
    /// "tile", "layout" and so on.
    std::string kind;
    auto operator<=>(const Point&) const = default;
  };

  /// Which option to take at a point, where not the first, which the cost model likes best.
  std::map<Point, int> taken;
  /// How many options there were at each point that was met.
  std::map<Point, int> met;

  /// One way to decide, and how long it is expected to take.
  struct Option {
    std::string text;
    double cycles;
  };
  /// For each tensor, each decision in words. They are only kept if `explains`.
  std::map<std::string, std::vector<std::string>> notes;
  bool explains = false;

  /// Which of so many options to take. `describe` gives one by its place.
  size_t pick(const std::string& tensor, std::string_view kind, size_t options, FunctionRef<Option(size_t)> describe);
  /// The same for variations that have no estimate, and that only a search tries.
  size_t pick(const std::string& tensor, std::string_view kind, size_t options);
};

}  // namespace tdsl::schedule
