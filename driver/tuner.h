// A measured search over the choices that the automatic scheduler makes by its cost model.
#pragma once

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>

#include "driver/inputs.h"
#include "driver/timing.h"
#include "tensor/schedule/auto/choices.h"

namespace tdsl::driver {

/// A build takes far longer than a run, so one trial changes a choice in every kernel at once, and the profile tells
/// which of them gained. Choices that change what the kernels are go one at a time, the slowest kernels' first.
class Tuner {
 public:
  /// Builds and times the automatic schedule.
  Tuner(Request request, Invocation invocation);

  /// One trial. False if nothing is left to try.
  bool step();
  int trials() const { return trials_; }
  double speedup() const { return best_.seconds > 0 ? first_.seconds / best_.seconds : 1; }
  double seconds_per_trial() const { return seconds_per_trial_; }

  struct Result {
    std::string schedule;
    /// Seconds for a call, with the automatic schedule and with this one.
    double before;
    double after;
  };
  /// Times the best beside the automatic schedule, and gives the faster.
  Result finish();

 private:
  using Point = schedule::Choices::Point;
  using Change = std::pair<Point, int>;

  struct Trial {
    schedule::Choices choices;
    std::string schedule;
    std::optional<Function> function;
    double seconds = 0;
    /// By kernel.
    std::map<std::string, double> times;
    /// The kernel in which each tensor is computed.
    std::map<std::string, std::string> kernels;
  };

  Trial build(const std::map<Point, int>& taken, bool profile) const;
  /// None if the results differ.
  std::optional<Trial> measure(const std::map<Point, int>& taken);
  std::vector<Change> untried(bool is_local);
  double time_of(const Point& point) const;
  void try_local(const std::vector<Change>& changes);
  void keep_if_faster(const std::map<Point, int>& taken);

  Request request_;
  Invocation invocation_;
  std::vector<Array> expected_;
  std::optional<Function> yardstick_;
  Trial first_;
  Trial best_;
  std::set<Change> tried_;
  std::mt19937 random_;
  int trials_ = 0;
  double seconds_per_trial_ = 0;
};

}  // namespace tdsl::driver
