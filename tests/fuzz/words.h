// Mutates text by its words, numbers and brackets.
#pragma once

#include <cctype>
#include <string_view>

#include "tests/fuzz/mutation.h"

namespace tdsl::testing {

inline bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

/// The word that starts at `first`. If `whole`, also the brackets that follow it, or that open there.
inline std::string part_at(const std::string& text, size_t first, bool whole) {
  size_t end = first;
  while (end < text.size() && is_in_word(text[end])) ++end;
  for (int depth = 0; whole && end < text.size(); ++end) {
    const bool opens = std::string_view("([{").find(text[end]) != std::string_view::npos;
    if (depth == 0 && !opens) break;
    depth += opens ? 1 : std::string_view(")]}").find(text[end]) != std::string_view::npos ? -1 : 0;
  }
  return text.substr(first, end - first);
}

/// Replaces one part with a number, with another part of the text, or with one that followed the same sign elsewhere.
inline std::string mutate_words(std::string text, Dice& dice) {
  constexpr const char* kOthers[] = {"0.0", "0.5", "-1.5", "1e30", "-1e300", "true", "false", "[]", "[1]", "\"\""};
  static Parts parts;

  std::vector<size_t> starts;
  for (size_t at = 1; at < text.size(); ++at) {
    const bool starts_word = is_in_word(text[at]) && !is_in_word(text[at - 1]);
    if (starts_word || text[at] == '[' || text[at] == '{') starts.push_back(at);
  }
  if (starts.empty()) return mutate_bytes(text);
  const auto is_number = [&](size_t at) { return std::isdigit(static_cast<unsigned char>(text[at])) != 0; };
  size_t first = starts[dice.below(starts.size())];
  if (!is_number(first)) first = starts[dice.below(starts.size())];

  const bool whole = !is_in_word(text[first]) || dice.one_in(2);
  const std::string part = part_at(text, first, whole);
  const char before = text[text[first - 1] == ' ' && first > 1 ? first - 2 : first - 1];
  const char after = text[first + part.size()];
  std::string other = parts.trade(static_cast<uint8_t>(before) << 8 | static_cast<uint8_t>(after), part, dice);
  if (is_number(first) ? !dice.one_in(3) : dice.one_in(8)) {
    other = dice.one_in(5) ? kOthers[dice.below(std::size(kOthers))] : std::to_string(dice.edge());
  } else if (dice.one_in(3)) {
    other = part_at(text, starts[dice.below(starts.size())], whole);
  }
  if (dice.one_in(8)) other = part + "+-*/%<,,"[dice.below(8)] + other;
  return text.replace(first, part.size(), other);
}

}  // namespace tdsl::testing
