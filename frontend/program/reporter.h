// Turns spans into places that a person can find, and gathers the mistakes of one run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tdsl/program.h"

namespace tdsl::syntax {

/// A name, symbol or word as messages show it: in backquotes.
std::string backquoted(std::string_view name);
/// "1 argument", "2 arguments".
std::string counted(size_t count, std::string_view noun);
/// "`a`, `b` and `c`", cut short if there are many.
std::string listed(const std::vector<std::string>& names, std::string_view conjunction = "and");

inline Span spanning(Span first, Span last) { return {first.source, first.begin, last.end}; }

class Reporter {
 public:
  explicit Reporter(const std::vector<Source>& sources) : sources_(sources), line_starts_(sources.size()) {}

  /// 0 for an empty span.
  int line_of(Span span);
  Remark remark(Span span, std::string message);

  /// The result takes notes and help until the next report. Past a limit, throws what has been gathered.
  Diagnostic& report(Span span, std::string message) { return report({remark(span, std::move(message))}); }
  Diagnostic& report(Diagnostic diagnostic);
  /// Adds "did you mean" to the last report, and says whether a candidate was close enough for that.
  bool suggest(std::string_view name, const std::vector<std::string>& candidates);

  bool has_errors() const { return !diagnostics_.empty(); }
  /// Throws `ProgramError` if anything has been reported.
  void throw_errors();

 private:
  const std::vector<Source>& sources_;
  std::vector<std::vector<uint32_t>> line_starts_;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace tdsl::syntax
