// A call that is made many times, and leaves the arguments that it was given as they are.
#pragma once

#include <vector>

#include "tdsl/module.h"

namespace tdsl::driver {

/// It has its own copies of the states, which pass from each run to the next.
class Rehearsal {
 public:
  Rehearsal(const Function& function, const std::vector<Array>& arguments);

  const Call& call() const { return call_; }
  /// Puts the first states back. Gives false if there are none.
  bool restart() const;
  /// Runs once from the first states, and gives the outputs and then the states. Later runs do not change them.
  std::vector<Array> results() const;

 private:
  std::vector<Array> with_own_states(const Function& function, std::vector<Array> arguments);

  /// As given, and in use.
  std::vector<std::pair<Array, Array>> states_;
  Call call_;
};

}  // namespace tdsl::driver
