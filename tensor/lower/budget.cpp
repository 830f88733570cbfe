#include "tensor/lower/budget.h"

#include "tdsl/text.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/module.h"
#include "tensor/lower/lower.h"
#include "tensor/schedule/complete.h"
#include "tensor/target/resolve.h"

namespace tdsl::lowering {

// First the usual schedule, then one that saves memory, and then ever smaller tensors are computed by rows.
std::vector<Target> targets_within_budget(const DefNode& def, const Options& options) {
  std::vector<Target> targets = resolve_targets(options);
  if (!options.ram) return targets;
  int64_t least = INT64_MAX;
  std::string largest;
  std::string tried;
  while (true) {
    const schedule::Versions versions = schedule::complete_versions(def, options, targets);
    if (const std::string text = to_string(*versions[0].schedule); text != std::exchange(tried, text)) {
      const ir::Entry entry = lower_schedules({versions}, options).ir().entries[0];
      const std::optional<int64_t> bytes = ir::constant_value(entry.workspace_bytes);
      if (!bytes || entry.workspace_room) {
        Error error(
            fmt::format("--ram needs a workspace of a fixed size, which {} does not have", source_name(def.name)));
        error.help = {"fix its dimensions with --dim or --shape"};
        throw error;
      }
      if (*bytes <= *options.ram) return targets;
      if (*bytes < least) std::tie(least, largest) = std::pair(*bytes, entry.largest_at_peak);
    }
    const int64_t limit = targets[0].saves_memory ? std::min(targets[0].largest_whole, least) * 2 / 3 : INT64_MAX;
    // What is that much smaller than the peak cannot lower it by much.
    if (limit <= least / 16) break;
    for (Target& target : targets) {
      target.saves_memory = true;
      target.largest_whole = limit;
      // Each thread would have rows of its own.
      target.threads = 1;
    }
  }
  Error error(fmt::format("{} does not fit in {} bytes: the least workspace that tdsl can reach is {} bytes",
                          source_name(def.name), *options.ram, least));
  error.help = {fmt::format("the most is needed around {}", source_name(largest))};
  throw error;
}

}  // namespace tdsl::lowering
