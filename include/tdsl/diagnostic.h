// Mistakes in a program, with the places that they concern.
#pragma once

#include <string>
#include <vector>

#include "tdsl/error.h"

namespace tdsl {

/// A message about a place in a file.
struct Remark {
  std::string message;
  std::string file;
  /// From 1; columns count characters. The line is 0 where there is no source text, as in an imported model.
  int line = 0;
  int column = 0;
  /// The source line, and how many of its characters the remark is about.
  std::string excerpt;
  int length = 0;
};

struct Diagnostic {
  Remark error;
  /// The other places involved.
  std::vector<Remark> notes;
  std::vector<std::string> help;
};

/// Every mistake that one run found, in source order. `what()` is the first, as "file:line:column: message".
class ProgramError : public Error {
 public:
  explicit ProgramError(std::vector<Diagnostic> diagnostics);

  /// Each as "file:line:column: error: message" with its line and a caret, then its notes and help.
  std::string render(bool colour = false) const;

  std::vector<Diagnostic> diagnostics;
};

}  // namespace tdsl
