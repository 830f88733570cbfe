#include "tensor/codegen/interface/names.h"

#include <algorithm>
#include <bit>

#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

/// The keywords of C and C++, and the macros that compilers and the standard headers commonly define.
constexpr std::string_view kTaken =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using"
    " virtual void volatile wchar_t while xor xor_eq _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Generic"
    " _Imaginary _Noreturn _Pragma _Static_assert _Thread_local int32_t int64_t size_t complex errno imaginary linux"
    " noreturn stderr stdin stdout unix EOF INFINITY NAN NDEBUG NULL SIZE_MAX ";

constexpr bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
constexpr bool is_word(char32_t c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// A byte that is not part of a UTF-8 character stands for itself.
std::u32string code_points(std::string_view text) {
  std::u32string points;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    size_t length = std::countl_one(lead);
    const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
    if (length < 2 || length > 4 || length > text.size() || !std::all_of(&text[1], text.data() + length, continues)) {
      length = 1;
    }
    char32_t point = length == 1 ? lead : lead & (0x7f >> length);
    for (size_t i = 1; i < length; ++i) point = point << 6 | (text[i] & 0x3f);
    points += point;
    text.remove_prefix(length);
  }
  return points;
}

}  // namespace

std::string word_characters(std::string_view name) {
  std::string result;
  for (const char32_t c : code_points(name)) {
    if (c >= 0x80) {
      result += fmt::format("u{:04x}", static_cast<uint32_t>(c));
    } else {
      result += is_word(c) ? static_cast<char>(c) : '_';
    }
  }
  return result;
}

std::string c_identifier(std::string_view name) {
  std::string word = word_characters(name);
  if (word.empty() || is_digit(word[0])) return "_" + word;
  // The compiler's own keywords and macros start like this.
  if (word.starts_with("__")) return "v" + word;
  return kTaken.find(" " + word + " ") == std::string_view::npos ? word : word + "_";
}

std::string field_name(std::string_view name, const Options& options) {
  for (const auto& [from, to] : options.renames) {
    if (from != name) continue;
    if (c_identifier(to) != to) fail("cannot rename '{}' to '{}', which is not a free C identifier", from, to);
    return to;
  }
  return c_identifier(name);
}

std::string comment_text(std::string_view text) {
  std::string result;
  for (const char32_t c : code_points(text)) {
    const char last = result.empty() ? ' ' : result.back();
    if ((last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?')) result += ' ';
    if (c < ' ' || c > '~') {
      result += fmt::format("<U+{:04X}>", static_cast<uint32_t>(c));
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    // Two question marks may start a trigraph.
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

std::string module_stem(const Options& options) {
  const std::string stem =
      word_characters(options.prefix.empty() ? options.module : options.prefix + "_" + options.module);
  return stem.empty() || is_digit(stem[0]) ? "_" + stem : stem;
}

std::string def_stem(std::string_view def, const Options& options) {
  for (const auto& [from, to] : options.renames) {
    if (from == def) return module_stem(options) + "_" + word_characters(to);
  }
  return def == "main" ? module_stem(options) : module_stem(options) + "_" + word_characters(def);
}

std::string weights_file_name(std::string_view module) { return word_characters(module) + ".weights"; }

}  // namespace tdsl::codegen
