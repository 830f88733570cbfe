#include "tensor/schedule/directive.h"

#include <fmt/core.h>

#include <algorithm>

#include "tdsl/registry.h"
#include "tdsl/text.h"

namespace tdsl::schedule {
namespace {

void append(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

}  // namespace

bool Directive::redefines() const {
  const DirectiveInfo* info = find_directive(verb);
  return !info->parameters.empty() && info->argument(0) == DirectiveInfo::Argument::Word;
}

std::string to_string(const Directive& directive) {
  // After a tensor that it reads, a stage's own loop reads best with its label.
  const bool names_place = !directive.other.empty() && !find_directive(directive.verb)->names_loop_of_argument;
  std::string arguments;
  if (!directive.other.empty()) append(arguments, source_name(directive.other));
  for (const std::string& loop : directive.loops) append(arguments, (names_place ? "at=" : "") + source_name(loop));
  for (const int64_t number : directive.numbers)
    append(arguments, (names_place ? "ahead=" : "") + std::to_string(number));
  std::string made;
  for (const std::string& loop : directive.made) append(made, source_name(loop));
  return fmt::format("{}{}.{}({})", made.empty() ? "" : made + " = ", source_name(directive.tensor), directive.verb,
                     arguments);
}

}  // namespace tdsl::schedule

namespace tdsl {

DirectiveInfo::Argument DirectiveInfo::argument(size_t position) const {
  const std::string& parameter = parameters[std::min(position, parameters.size() - 1)].name;
  if (parameter == "at" || parameter.starts_with("loop")) return Argument::Loop;
  if (parameter == "tensor" || parameter == "consumer") return Argument::Tensor;
  return parameter == "name" ? Argument::Word : Argument::Number;
}

const DirectiveInfo* find_directive(std::string_view name) {
  const auto found = std::ranges::find(directives(), name, &DirectiveInfo::name);
  return found == directives().end() ? nullptr : &*found;
}

}  // namespace tdsl
