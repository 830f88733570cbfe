// The little Unicode that source text and tokenizers need.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tdsl::syntax {

struct Character {
  /// `kNotUtf8` for a byte that starts no well-formed sequence.
  char32_t code;
  size_t bytes;
};
inline constexpr char32_t kNotUtf8 = 0xFFFFFFFF;

/// The first character of `text`, which is not empty.
Character first_character(std::string_view text);
int count_characters(std::string_view text);
void append_utf8(std::string& text, char32_t code);

/// `_`, and what words are made of in any script: letters, their marks, and numerals other than ASCII's.
bool is_letter(char32_t code);
/// Spaces of every width, no-break ones too, but no line ends.
bool is_space(char32_t code);
/// The columns that a character takes in a terminal.
int width_of(char32_t code);
int width_of(std::string_view text);

/// Where a set that is written as ICU's are, such as `[:L:]`, starts and ends: the first character of each range, and
/// the one after its last.
std::u32string edges_of_set(std::string_view set);

/// What the normal form C does with a character.
struct Composing {
  uint32_t combining_class = 0;
  /// The one or two characters that it stands for. Hangul's syllables follow a formula, and have none here.
  char32_t first = 0;
  char32_t second = 0;
  /// Those two are put together again.
  bool recomposes = false;
};
Composing composing_of(char32_t code);

/// A file's bytes as UTF-8 with "\n" line ends and no byte-order mark. UTF-16 is recognised with or without one.
std::string normalize_text(std::string_view bytes);

}  // namespace tdsl::syntax
