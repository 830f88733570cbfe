#include "tensor/schedule/directive.h"

#include <fmt/core.h>

#include "tdsl/text.h"

namespace tdsl::schedule {
namespace {

constexpr std::string_view kVerbs[] = {"algorithm", "inline",     "compute_root", "split",    "fuse",
                                       "reorder",   "store",      "store_in",     "parallel", "vectorize",
                                       "unroll",    "compute_at", "pack",         "prefetch"};

void append(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

}  // namespace

std::string to_string(const Directive& directive) {
  const bool names_place = directive.verb == Verb::Pack || directive.verb == Verb::Prefetch;
  std::string arguments;
  if (!directive.other.empty()) append(arguments, source_name(directive.other));
  for (const std::string& loop : directive.loops) append(arguments, (names_place ? "at=" : "") + source_name(loop));
  for (const int64_t number : directive.numbers)
    append(arguments, (names_place ? "ahead=" : "") + std::to_string(number));
  std::string made;
  for (const std::string& loop : directive.made) append(made, source_name(loop));
  return fmt::format("{}{}.{}({})", made.empty() ? "" : made + " = ", source_name(directive.tensor),
                     kVerbs[static_cast<size_t>(directive.verb)], arguments);
}

}  // namespace tdsl::schedule
