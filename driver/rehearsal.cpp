#include "driver/rehearsal.h"

#include <algorithm>

namespace tdsl::driver {
namespace {

Array clone(const Array& array) {
  Array copy(array.dtype(), array.shape());
  std::copy_n(array.data(), array.byte_size(), copy.data());
  return copy;
}

}  // namespace

Rehearsal::Rehearsal(const Function& function, const std::vector<Array>& arguments)
    : call_(function.prepare(with_own_states(function, arguments))) {}

std::vector<Array> Rehearsal::with_own_states(const Function& function, std::vector<Array> arguments) {
  for (size_t i = 0; i < std::min(arguments.size(), function.parameters().size()); ++i) {
    if (function.parameters()[i].is_state)
      arguments[i] = states_.emplace_back(arguments[i], clone(arguments[i])).second;
  }
  return arguments;
}

bool Rehearsal::restart() const {
  for (const auto& [first, state] : states_) std::copy_n(first.data(), first.byte_size(), state.data());
  return !states_.empty();
}

std::vector<Array> Rehearsal::results() const {
  restart();
  call_.run();
  std::vector<Array> results = call_.outputs();
  for (const auto& each : states_) results.push_back(each.second);
  if (!states_.empty()) std::ranges::transform(results, results.begin(), clone);
  return results;
}

}  // namespace tdsl::driver
