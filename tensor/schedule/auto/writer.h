// Directives for one stage, in terms of loop ids.
#pragma once

#include "tensor/schedule/auto/sketch.h"

namespace tdsl::schedule {

class Writer {
 public:
  Writer(Schedule& schedule, StageNode& stage) : schedule_(schedule), stage_(stage) {}

  const StageNode& stage() const { return stage_; }
  /// Returns the loops that it made.
  std::vector<LoopId> direct(std::string verb, const std::vector<LoopId>& loops, std::vector<int64_t> numbers = {},
                             std::string other = {}) const;
  std::pair<LoopId, LoopId> split(LoopId loop, double size) const;
  /// Leaves in `runs` a block of at most `most` steps, and returns the loops over such blocks. Their number is a
  /// multiple of `parts` if it can be.
  Runs block(Runs& runs, double most, double parts = 1) const;

 private:
  Schedule& schedule_;
  StageNode& stage_;
};

}  // namespace tdsl::schedule
