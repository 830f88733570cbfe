#include <fmt/core.h>

#include <map>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "tdsl/registry.h"

namespace tdsl::driver {
namespace {

std::string entry_text(const OperatorInfo& info) { return fmt::format("{}\n    {}\n", info.signature(), info.summary); }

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
