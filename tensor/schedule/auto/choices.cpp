#include "tensor/schedule/auto/choices.h"

#include <fmt/core.h>

#include <algorithm>

namespace tdsl::schedule {

size_t Choices::pick(const std::string& tensor, std::string_view kind, size_t options) {
  const Point point{tensor, std::string(kind)};
  if (options > 1) met[point] = static_cast<int>(options);
  const auto found = taken.find(point);
  return found == taken.end() ? 0 : std::min<size_t>(found->second, options - 1);
}

size_t Choices::pick(const std::string& tensor, std::string_view kind, size_t options,
                     FunctionRef<Option(size_t)> describe) {
  const size_t chosen = pick(tensor, kind, options);
  if (explains && options > 1) {
    const Option own = describe(chosen);
    const Option other = describe(chosen == 0 ? 1 : 0);
    notes[tensor].push_back(fmt::format("{}: {}, {:.0f} cycles; runner-up: {}, {:.0f}", kind, own.text, own.cycles,
                                        other.text, other.cycles));
  }
  return chosen;
}

}  // namespace tdsl::schedule
