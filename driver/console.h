// What the user sees: results on standard output; notes, errors and progress on standard error.
#pragma once

#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tdsl/error.h"

namespace tdsl::driver {

/// Writes to standard output as it is. Throws `Error` if that fails.
void print(std::string_view text);

void note(std::string_view message);
/// Prints an error, with its place in the source if it has one.
void report(const Error& error);

/// Control characters but the line end become escapes, so that a name cannot steer the terminal.
std::string printable(std::string_view text);
/// "'a', 'b' and 'c'"
std::string listed(const std::vector<std::string>& names);
/// Throws an `Error` that says `problem`, and offers the closest of the `known` names or lists them.
[[noreturn]] void fail_unknown(const std::string& problem, std::string_view name,
                               const std::vector<std::string>& known);

/// On a terminal, draws a bar that is `share` full over the last one.
void show_bar(double share, std::string_view label);
void erase_bar();

/// Says where the `seconds` that the command has taken went.
void show_timings(double seconds);

/// While it lives, and once that has been a while, shows `activity` and its time on a terminal.
class Progress {
 public:
  explicit Progress(const std::string& activity);
  /// Only the command shows progress; Python's terminal is not ours.
  static void enable();

 private:
  std::jthread ticker_;
};

}  // namespace tdsl::driver
