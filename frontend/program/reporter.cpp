#include "frontend/program/reporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "frontend/program/unicode.h"
#include "tdsl/text.h"

namespace tdsl::syntax {
namespace {

constexpr size_t kMaxErrors = 20;
constexpr size_t kMaxListed = 12;

}  // namespace

std::string backquoted(std::string_view name) {
  const std::string spelt = source_name(name);
  return spelt.starts_with('`') ? spelt : "`" + spelt + "`";
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& names, std::string_view conjunction) {
  std::string text;
  for (size_t n = 0; n < names.size(); ++n) {
    if (n == kMaxListed) return fmt::format("{} {} {} more", text, conjunction, names.size() - n);
    if (n > 0) text += n + 1 == names.size() ? fmt::format(" {} ", conjunction) : ", ";
    text += backquoted(names[n]);
  }
  return text;
}

int Reporter::line_of(Span span) {
  if (span.end == 0 || span.source >= sources_.size()) return 0;
  std::vector<uint32_t>& starts = line_starts_[span.source];
  if (starts.empty()) {
    const std::string& text = sources_[span.source].text;
    starts.push_back(0);
    for (uint32_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') starts.push_back(at + 1);
    }
  }
  return static_cast<int>(std::ranges::upper_bound(starts, span.begin) - starts.begin());
}

Remark Reporter::remark(Span span, std::string message) {
  Remark remark{std::move(message), span.source < sources_.size() ? sources_[span.source].path : "", line_of(span)};
  if (remark.line == 0) return remark;
  const uint32_t start = line_starts_[span.source][remark.line - 1];
  std::string_view line = std::string_view(sources_[span.source].text).substr(start);
  line = line.substr(0, line.find('\n'));
  const size_t offset = std::min<size_t>(span.begin - start, line.size());
  remark.excerpt = line;
  remark.column = 1 + count_characters(line.substr(0, offset));
  remark.length = count_characters(line.substr(offset, span.end - span.begin));
  return remark;
}

Diagnostic& Reporter::report(Diagnostic diagnostic) {
  if (diagnostics_.size() == kMaxErrors) throw_errors();
  return diagnostics_.emplace_back(std::move(diagnostic));
}

bool Reporter::suggest(std::string_view name, const std::vector<std::string>& candidates) {
  const std::optional<std::string> closest = closest_name(name, candidates);
  std::vector<std::string>& help = diagnostics_.back().help;
  if (closest) help.insert(help.begin(), fmt::format("did you mean {}?", backquoted(*closest)));
  return closest.has_value();
}

void Reporter::throw_errors() {
  if (diagnostics_.empty()) return;
  const auto key = [](const Diagnostic& each) {
    return std::tie(each.error.file, each.error.line, each.error.column, each.error.message);
  };
  std::ranges::sort(diagnostics_, {}, key);
  // A helper that is called twice makes its mistake twice.
  diagnostics_.erase(std::ranges::unique(diagnostics_, {}, key).begin(), diagnostics_.end());
  throw ProgramError(diagnostics_);
}

}  // namespace tdsl::syntax
