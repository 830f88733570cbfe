// Starting other programs. No shell is involved, so arguments stay text.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tdsl::driver {

struct Command {
  std::vector<std::string> words;
  /// Where it runs, and keeps its temporary files.
  std::filesystem::path folder;
  /// Files in `folder`, for its standard input and output.
  std::string input = "/dev/null";
  std::string output = "/dev/null";
};

struct Outcome {
  /// The exit status, or minus the signal that ended it.
  int status;
  /// The start of its standard error.
  std::string errors;

  /// "exit status 1", "signal 9 (Killed)"
  std::string ending() const;
};

/// Waits for it to end. Throws `Error` if it cannot start.
Outcome execute(const Command& command);

/// The absolute path of a program: by PATH, unless `name` has a slash.
std::optional<std::string> find_program(const std::string& name);

}  // namespace tdsl::driver
