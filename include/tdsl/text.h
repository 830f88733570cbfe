// Names in messages and in source text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tdsl {

/// The candidate that `name` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_name(std::string_view name, const std::vector<std::string>& candidates);

/// A name as the language writes it: bare if it is ASCII and can be, else in backquotes, where a backquote, a
/// backslash and control characters are written as \`, \\ and \xNN.
std::string source_name(std::string_view name);

}  // namespace tdsl
