// Completion scripts for shells.
#pragma once

#include <string>
#include <vector>

namespace tdsl::driver {

struct OptionOutline {
  /// With its dashes.
  std::string name;
  bool takes_value;
  /// Words to offer as the value; if there are none, files are offered.
  std::vector<std::string> choices;
};

struct CommandOutline {
  std::string name;
  std::vector<OptionOutline> options;
};

/// `shell` is "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell, const std::vector<CommandOutline>& commands);

}  // namespace tdsl::driver
