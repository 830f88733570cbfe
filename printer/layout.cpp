#include "printer/layout.h"

#include <fmt/core.h>

#include <algorithm>

namespace tdsl::printer {
namespace {

constexpr int kColumns = 120;
constexpr int kIndent = 2;
/// Past this, deeper nesting is not indented further.
constexpr int kMaxIndent = 60;

constexpr char kOpenGroup = '\x03';
constexpr char kOpenBlock = '\x04';
constexpr char kClose = '\x05';

int columns_of(char c) {
  return c == kSoftSpace || (static_cast<unsigned char>(c) >= ' ' && (c & 0xC0) != 0x80) ? 1 : 0;
}

/// Whether `text` fits in `room` up to the next place where the current group, or one around it, may break.
bool fits(std::string_view text, int room) {
  int depth = 0;
  int least = 0;
  for (const char c : text) {
    if (c == '\n' || ((c == kSoftSpace || c == kSoftBreak) && (depth <= least || least < 0))) break;
    if (c == kOpenGroup || c == kOpenBlock) ++depth;
    if (c == kClose) least = std::min(least, --depth);
    room -= columns_of(c);
    if (room < 0) return false;
  }
  return true;
}

}  // namespace

std::string group(std::string_view text) { return fmt::format("{}{}{}", kOpenGroup, text, kClose); }

std::string separated(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) (text += ',') += kSoftSpace;
    text += item;
  }
  return text;
}

std::string enclose(std::string_view open, const std::vector<std::string>& items, std::string_view close) {
  // A first item with no breaks of its own may have to start a line.
  const bool is_unbreakable = !items.empty() && items[0].find(kOpenGroup) == std::string::npos;
  return group(fmt::format("{}{}{}{}", open, std::string(is_unbreakable ? 1 : 0, kSoftBreak), separated(items), close));
}

std::string braces(const std::vector<std::string>& lines) {
  std::string text = {'{', kOpenBlock};
  for (const std::string& line : lines) (text += '\n') += line;
  return text + kClose + '}';
}

std::string lay_out(std::string_view text, int continuation) {
  struct Open {
    /// Of the line on which it opened.
    int indent;
    bool is_block;
  };
  std::vector<Open> open = {{-kIndent, true}};
  std::string result;
  int indent = 0;
  int column = 0;
  const auto new_line = [&](int next_indent) {
    while (result.ends_with(' ')) result.pop_back();
    column = indent = std::min(next_indent, kMaxIndent);
    (result += '\n').append(indent, ' ');
  };
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == kOpenGroup || c == kOpenBlock) {
      open.push_back({indent, c == kOpenBlock});
    } else if (c == kClose) {
      if (open.back().is_block) new_line(open.back().indent);
      open.pop_back();
    } else if (c == '\n') {
      new_line(open.back().indent + kIndent);
    } else if ((c == kSoftSpace || c == kSoftBreak) && open.back().indent + continuation < column &&
               !fits(text.substr(at + 1), kColumns - column - columns_of(c))) {
      new_line(open.back().indent + continuation);
    } else if (c != kSoftBreak) {
      result += c == kSoftSpace ? ' ' : c;
      column += columns_of(c);
    }
  }
  return result;
}

std::string float_literal(double number) {
  std::string digits = fmt::format("{}", number);
  if (const size_t at = digits.find("e-0"); at != std::string::npos) digits.erase(at + 2, 1);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace tdsl::printer
