#include "printer/cpp_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/program/unicode.h"

namespace tdsl::printer {
namespace {

// Each list has a space on both sides of every word.
constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if import inline int long module mutable namespace new noexcept not not_eq nullptr operator or"
    " or_eq private protected public register reinterpret_cast requires return short signed sizeof static"
    " static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename"
    " typeof union unsigned using virtual void volatile wchar_t while xor xor_eq ";
/// What printed code mentions, other than operators.
constexpr std::string_view kLibrary =
    " Def Loop Model Stage Value all_over annotate any_over argmax_over argmin_over axis bf16 boolean cast compute"
    " dim f16 f32 f64 fold i16 i32 i64 i8 if_else input join kInf kNan kPi let list load local matmul max_over"
    " min_over none prod_over require scan scatter select shape_of slice std sum_over tuple u16 u32 u64 u8 unpack ";
/// The C library's macros that `may_be_macro` does not know by their form.
constexpr std::string_view kMacros =
    " BUFSIZ CSIGNAL NFDBITS NULL NZERO WCONTINUED WEOF WEXITED WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED"
    " WIFSTOPPED WNOHANG WNOWAIT WSTOPPED WSTOPSIG WTERMSIG WUNTRACED L_ctermid L_cuserid L_tmpnam P_tmpdir alloca"
    " assert be16toh be32toh be64toh errno htobe16 htobe32 htobe64 htole16 htole32 htole64 i386 le16toh le32toh"
    " le64toh linux offsetof sched_priority stderr stdin stdout strdupa strndupa unix va_arg va_copy va_end va_start ";

bool is_listed(std::string_view list, const std::string& word) {
  return list.find(" " + word + " ") != std::string_view::npos;
}

bool is_capitals(std::string_view word) {
  return std::ranges::none_of(word, [](char c) { return (c & 0x80) != 0 || (c >= 'a' && c <= 'z'); });
}

/// Such as `SEEK_SET`, `SYS_read` and `EDOM`.
bool may_be_macro(const std::string& word) {
  const size_t underscore = word.find('_');
  const bool has_prefix =
      underscore != std::string::npos && is_capitals(underscore > 1 ? word.substr(0, underscore) : word);
  const bool is_error_code = word[0] == 'E' && word.size() >= 3 && is_capitals(word);
  return has_prefix || is_error_code || word.starts_with("pthread_") || is_listed(kMacros, word);
}

/// The scripts that every compiler takes in identifiers: Latin, Greek, Cyrillic, kana, Han and Hangul.
bool is_portable_letter(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {{0, 0x7F},        {0xC0, 0x24F},    {0x391, 0x3A1},
                                                       {0x3A3, 0x3CE},   {0x400, 0x45F},   {0x3041, 0x3096},
                                                       {0x30A1, 0x30FA}, {0x4E00, 0x9FA5}, {0xAC00, 0xD7A3}};
  return syntax::is_letter(code) &&
         std::ranges::any_of(kRanges, [&](auto range) { return code >= range.first && code <= range.second; });
}

/// Letters and digits, with one underscore between runs of them. None stands first, where C++ reserves it.
std::string stem_of(std::string_view name) {
  constexpr size_t kMaxLength = 64;
  std::string stem;
  bool is_gap = false;
  while (!name.empty() && stem.size() < kMaxLength) {
    const auto [code, bytes] = syntax::first_character(name);
    const bool is_kept = (code >= '0' && code <= '9') || (code != '_' && is_portable_letter(code));
    if (is_kept && is_gap && !stem.empty()) stem += '_';
    if (is_kept) stem += name.substr(0, bytes);
    is_gap = !is_kept;
    name.remove_prefix(bytes);
  }
  return stem.empty() || (stem[0] >= '0' && stem[0] <= '9') ? "v" + stem : stem;
}

}  // namespace

std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (std::string_view rest = text; !rest.empty();) {
    const auto [code, bytes] = syntax::first_character(rest);
    if (code == '"' || code == '\\' || (code == '?' && literal.back() == '?')) literal += '\\';
    if ((code >= ' ' && code < 0x7F) || syntax::is_letter(code)) {
      literal += rest.substr(0, bytes);
    } else {
      for (const char byte : rest.substr(0, bytes))
        literal += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
    }
    rest.remove_prefix(bytes);
  }
  literal += '"';
  return text.find('\0') == std::string_view::npos ? literal : fmt::format("std::string({}, {})", literal, text.size());
}

std::string Identifiers::acquire(std::string_view name) {
  const std::string stem = stem_of(name);
  const bool is_reserved =
      is_listed(kKeywords, stem) || is_listed(kLibrary, stem) || may_be_macro(stem) || functions_.contains(stem);
  int& suffix = suffixes_[stem];
  Held held{"", stem, suffix};
  do {
    ++suffix;
    held.identifier = suffix > 1 ? fmt::format("{}_{}", stem, suffix) : is_reserved ? stem + "_" : stem;
  } while (!held_.insert(held.identifier).second);
  return order_.emplace_back(std::move(held)).identifier;
}

void Identifiers::release(size_t mark) {
  for (; order_.size() > mark; order_.pop_back()) {
    held_.erase(order_.back().identifier);
    suffixes_[order_.back().stem] = order_.back().previous_suffix;
  }
}

}  // namespace tdsl::printer
