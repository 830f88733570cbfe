// Which points of a box need the value that is being computed.
#pragma once

#include <climits>
#include <utility>
#include <vector>

#include "tensor/reference/box.h"

namespace tdsl::reference {

/// Both arms of a choice are computed over a whole box, each under a guard. A fault at points that the guards rule
/// out is no error, but what is computed from it holds only while those guards do: it *relies* on them.
class Guards {
 public:
  /// The guards that a value relies on lie between two depths, counted from 1. It relies on none if `innermost` is 0.
  struct Reliance {
    int outermost = INT_MAX;
    int innermost = 0;
    /// Tells the guard at `innermost` from others that later stand there.
    uint64_t serial = 0;
  };

  explicit Guards(const Box& box) : box_(box) {}

  /// Gives `compute()`, which is needed only where `condition` holds.
  template <class Compute>
  auto under(const Column& condition, const Compute& compute) {
    if (!box_.has(condition, false)) return compute();
    guards_.push_back({condition, ++serials_});
    auto result = compute();
    leave();
    return result;
  }

  /// Those of `points` that are needed. What is computed next relies on the guards that ruled out the others.
  Column needed_among(const Column& points);

  /// Starts to note afresh what is relied on, and gives what had been noted.
  Reliance restart() { return std::exchange(noted_, {}); }
  Reliance noted() const { return noted_; }
  void rely_on(const Reliance& reliance);
  bool still_hold(const Reliance& reliance) const;

 private:
  struct Guard {
    Column condition;
    uint64_t serial;
  };

  void leave();
  Reliance between(int outermost, int innermost) const { return {outermost, innermost, guards_[innermost - 1].serial}; }
  int depth() const { return static_cast<int>(guards_.size()); }

  const Box& box_;
  std::vector<Guard> guards_;
  Reliance noted_;
  uint64_t serials_ = 0;
};

}  // namespace tdsl::reference
