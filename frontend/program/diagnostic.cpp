#include "tdsl/diagnostic.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/program/unicode.h"

namespace tdsl {
namespace {

/// Of a long line, the characters shown before the caret, and in all.
constexpr int kMaxLead = 100;
constexpr int kMaxShown = 160;

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kBlue = "1;34";
constexpr std::string_view kCyan = "1;36";

std::string place_of(const Remark& remark) {
  if (remark.line != 0) return fmt::format("{}:{}:{}: ", remark.file, remark.line, remark.column);
  return remark.file.empty() ? "" : remark.file + ": ";
}

/// What a terminal may be sent for a character: nothing that moves the cursor or reorders the line.
std::string printable(char32_t code) {
  if (code == '\t') return "    ";
  const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
                          (code >= 0x2066 && code <= 0x2069);
  std::string text;
  syntax::append_utf8(text, is_control || code == syntax::kNotUtf8 ? 0xFFFD : code);
  return text;
}

class Renderer {
 public:
  Renderer(const Diagnostic& diagnostic, bool colour) : colour_(colour) {
    int last_line = diagnostic.error.line;
    for (const Remark& note : diagnostic.notes) last_line = std::max(last_line, note.line);
    gutter_ = std::to_string(last_line).size() + 1;
  }

  std::string remark(const Remark& remark, std::string_view label, std::string_view style) const {
    const std::string message = style == kRed ? paint(kBold, remark.message) : remark.message;
    const std::string heading = fmt::format("{}{} {}\n", paint(kBold, place_of(remark)), paint(style, label), message);
    return remark.line == 0 ? heading : heading + excerpt(remark, style);
  }

  std::string help(const std::string& text) const {
    return fmt::format("{:{}} {} {}\n", "", gutter_, paint(kCyan, "= help:"), text);
  }

  std::string paint(std::string_view style, std::string_view text) const {
    return colour_ && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }

 private:
  std::string excerpt(const Remark& remark, std::string_view style) const {
    const int first = std::max(1, remark.column - kMaxLead);
    std::string line = first > 1 ? "..." : "";
    size_t lead = line.size();
    size_t marked = 0;
    std::string_view rest = remark.excerpt;
    for (int column = 1; !rest.empty() && column < first + kMaxShown; ++column) {
      const auto [code, bytes] = syntax::first_character(rest);
      rest.remove_prefix(bytes);
      if (column < first) continue;
      const std::string shown = printable(code);
      line += shown;
      if (column < remark.column + remark.length) (column < remark.column ? lead : marked) += syntax::width_of(shown);
    }
    return fmt::format("{} {}{}\n{} {:{}}{}\n", paint(kBlue, fmt::format("{:>{}} |", remark.line, gutter_)), line,
                       rest.empty() ? "" : "...", paint(kBlue, fmt::format("{:{}} |", "", gutter_)), "", lead,
                       paint(style, std::string(std::max<size_t>(marked, 1), '^')));
  }

  bool colour_;
  size_t gutter_;
};

}  // namespace

ProgramError::ProgramError(std::vector<Diagnostic> diagnostics)
    : Error(place_of(diagnostics.at(0).error) + diagnostics[0].error.message), diagnostics(std::move(diagnostics)) {
  help = this->diagnostics[0].help;
}

std::string ProgramError::render(bool colour) const {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    const Renderer renderer(diagnostic, colour);
    if (!text.empty()) text += '\n';
    text += renderer.remark(diagnostic.error, "error:", kRed);
    for (const std::string& line : diagnostic.help) text += renderer.help(line);
    for (const Remark& note : diagnostic.notes) text += renderer.remark(note, "note:", kCyan);
  }
  return text;
}

}  // namespace tdsl
