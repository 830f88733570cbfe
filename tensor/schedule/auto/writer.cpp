#include "tensor/schedule/auto/writer.h"

#include <algorithm>
#include <cmath>

namespace tdsl::schedule {
namespace {

/// Of an open loop that threads share: short enough that a modest extent still makes several blocks.
constexpr double kOpenBlock = 8;

}  // namespace

std::vector<LoopId> Writer::direct(std::string verb, const std::vector<LoopId>& loops, std::vector<int64_t> numbers,
                                   std::string other) const {
  std::vector<std::string> names;
  for (const LoopId loop : loops) names.push_back(stage_.loops().nest.loops[loop].name);
  std::vector<LoopId> made;
  for (const std::string& name :
       schedule_.apply({verb, stage_.name, std::move(names), std::move(numbers), std::move(other)}))
    made.push_back(stage_.loops().nest.find(name).value_or(kNoLoop));
  return made;
}

std::pair<LoopId, LoopId> Writer::split(LoopId loop, double size) const {
  const std::vector<LoopId> made = direct("split", {loop}, {static_cast<int64_t>(size)});
  return {made[0], made[1]};
}

Runs Writer::block(Runs& runs, double most, double parts) const {
  const double blocks = std::ceil(std::max(count_of(runs) / std::max(most, 1.0), 1.0) / parts) * parts;
  const bool is_guessed = !std::ranges::all_of(runs, &Run::is_sure);
  const bool is_shared = parts > 1 || blocks > 1;
  double room = is_guessed ? std::min(most, parts > 1 ? kOpenBlock : HUGE_VAL) : count_of(runs) / blocks;
  // The outermost open loop is always cut, so that blocks stay small at sizes that were not expected.
  const auto open = static_cast<size_t>(std::ranges::find(runs, false, &Run::is_known) - runs.begin());
  if (!is_shared && open < runs.size()) room = most;
  size_t place = runs.size();
  while (place > 0 && runs[place - 1].count <= room + 1e-9 && (place - 1 != open || std::isinf(room)))
    room /= runs[--place].count;
  Runs outer(runs.begin(), runs.begin() + static_cast<std::ptrdiff_t>(place));
  runs.erase(runs.begin(), runs.begin() + static_cast<std::ptrdiff_t>(place));
  if (outer.empty()) return outer;
  Run& cut = outer.back();
  const double size = cut.is_sure && cut.count > room ? std::ceil(cut.count / std::ceil(cut.count / room - 1e-9))
                                                      : std::floor(std::min(room, 1e6));
  if (size < 2) return outer;
  const auto [over, within] = split(cut.id, size);
  runs.insert(runs.begin(), {within, std::min(size, cut.count), cut.is_known || size <= cut.count, cut.is_sure});
  cut = {over, std::ceil(cut.count / size), cut.is_known, cut.is_sure};
  return outer;
}

}  // namespace tdsl::schedule
