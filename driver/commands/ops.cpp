#include <fmt/core.h>

#include <map>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "tdsl/registry.h"

namespace tdsl::driver {
namespace {

std::string parameter_text(const Parameter& parameter) {
  std::string text = parameter.name;
  if (!parameter.default_text.empty()) {
    text += "=" + parameter.default_text;
  } else if (parameter.role != Parameter::Role::Operand) {
    text += '?';
  }
  for (const std::string& word : parameter.words) {
    if (word != parameter.default_text) text += (text.back() == '?' || text == parameter.name ? "=" : "|") + word;
  }
  return text;
}

std::string entry_text(const OperatorInfo& info) {
  std::string parameters;
  for (const Parameter& parameter : info.parameters) {
    parameters += (parameters.empty() ? "" : ", ") + parameter_text(parameter);
  }
  return fmt::format("{}({})\n    {}\n", info.name, parameters, info.summary);
}

}  // namespace

int ops_command(const Request& request) {
  std::vector<std::string> names;
  std::map<std::string, std::string> families;
  for (const OperatorInfo& info : operators()) {
    names.push_back(info.name);
    families[info.family] += entry_text(info);
  }
  for (const std::string& name : request.words) {
    const OperatorInfo* info = find_operator(name);
    if (info == nullptr) fail_unknown(fmt::format("there is no operator '{}'", name), name, names);
    print(entry_text(*info));
  }
  if (!request.words.empty()) return 0;
  for (const auto& [family, entries] : families) {
    print(fmt::format("{}# {}\n{}", family == families.begin()->first ? "" : "\n", family, entries));
  }
  return 0;
}

}  // namespace tdsl::driver
