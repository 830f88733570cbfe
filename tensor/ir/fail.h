// Two kinds of failure: the user's and ours.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "tdsl/error.h"

namespace tdsl {

/// Refuses bad input.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// States an invariant of the compiler, which no input should be able to break.
inline void ensure(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(std::string("internal error: ") + invariant);
}

}  // namespace tdsl
