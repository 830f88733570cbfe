// The grammar of the language.
#pragma once

#include <vector>

#include "frontend/syntax/lexer.h"

namespace tdsl::syntax {

/// Adds the declarations among `tokens` to `program`, reporting each statement that does not parse.
void parse_declarations(const std::vector<Token>& tokens, Program& program, Reporter& reporter);

}  // namespace tdsl::syntax
