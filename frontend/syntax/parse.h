// Reading one more source of a program.
#pragma once

#include "tdsl/program.h"

namespace tdsl::syntax {

/// The declarations of a file, whose text is added to `sources`. Its imports are left unread.
Program read_declarations(std::vector<Source>& sources, const std::string& path);
/// The same for text in memory, which `path` only names.
Program parse_declarations(std::vector<Source>& sources, std::string_view text, const std::string& path);

}  // namespace tdsl::syntax
