// Broadcasting where only the call decides that an extent is 1.
#pragma once

#include <map>

#include "frontend/import/terms.h"

namespace tdsl::onnx {

/// The language takes an open dimension not to broadcast, which keeps shapes simple and code fast. So a model is first
/// converted that way, and this notes the calls for which that is not enough. A second version serves those.
class Broadcasting {
 public:
  /// One of the inputs' open dimensions.
  void add_dimension(const Term& dimension) { dimensions_.emplace(dimension.value().id(), dimension); }

  /// `x`, ready to broadcast with `other`. The last `kept` axes of each take no part.
  Term stretched(Builder& builder, const Term& x, const Term& other, int kept = 0);

  /// Whether a call needs the second version; left out if none can.
  Term condition() const;
  /// From now on, any open extent broadcasts.
  void start_second_version() { is_general_ = true; }

 private:
  void note(Value own, Value wanted);

  std::map<const void*, Term> dimensions_;
  /// Each dimension that meets a different extent, with that extent.
  std::vector<std::pair<Term, Term>> meetings_;
  bool is_general_ = false;
};

}  // namespace tdsl::onnx
