// The points at which the automatic scheduler could have decided otherwise, for a search to try.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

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

  size_t pick(const std::string& tensor, std::string_view kind, size_t options) {
    const Point point{tensor, std::string(kind)};
    if (options > 1) met[point] = static_cast<int>(options);
    const auto found = taken.find(point);
    return found == taken.end() ? 0 : std::min<size_t>(found->second, options - 1);
  }
};

}  // namespace tdsl::schedule
