// Line breaking for both printers. Text is built as ordinary strings that hold marks, and laid out once at the end.
// The marks are control characters, which no name or string contains once it is escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tdsl::printer {

/// A space, or a new line if what follows it in its group would not fit.
inline constexpr char kSoftSpace = '\x01';
/// The same, with nothing in place of the space.
inline constexpr char kSoftBreak = '\x02';

/// Lines that break inside `text` are indented from the line on which it starts.
std::string group(std::string_view text);
/// With a comma and a soft space between each two.
std::string separated(const std::vector<std::string>& items);
/// The items, separated, between brackets, as a group.
std::string enclose(std::string_view open, const std::vector<std::string>& items, std::string_view close);
/// Braces around lines of their own.
std::string braces(const std::vector<std::string>& lines);

/// The text in at most 120 columns, where its breaks allow. A continued line is indented by `continuation`.
std::string lay_out(std::string_view text, int continuation);

/// The shortest digits that read back as `number`, which is finite, with a point or an exponent.
std::string float_literal(double number);

}  // namespace tdsl::printer
