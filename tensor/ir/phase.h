// Where a build's time goes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tdsl {

/// While it lives, this thread's time counts toward `name`, apart from that of the phases inside it.
class Phase {
 public:
  /// `name` must outlive the phase.
  explicit Phase(std::string_view name);
  ~Phase();
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

 private:
  std::string_view outer_;
};

struct PhaseTime {
  std::string name;
  double seconds;
};

/// This thread's totals, in the order in which the phases first began.
std::vector<PhaseTime> phase_times();

/// The totals as text, for the process that waits for this one.
std::string phase_report();
/// Moves the times in another process's report out of the current phase, and into their own.
void take_phase_report(std::string_view report);

}  // namespace tdsl
