// Users' names as C names.
#pragma once

#include <string>
#include <string_view>

#include "tdsl/lower.h"

namespace tdsl::codegen {

/// Letters, digits and `_` stay, other ASCII becomes `_`, and any other character becomes `u` and its code.
std::string word_characters(std::string_view name);
/// The same, and further changed if C or C++ would not take it as the name of a field.
std::string c_identifier(std::string_view name);
/// The identifier that `options.renames` gives, else `c_identifier`. Throws `Error` if the first is not legal.
std::string field_name(std::string_view name, const Options& options);
/// Text that is safe inside a C comment.
std::string comment_text(std::string_view text);
/// A C string with the same bytes, in quotes.
std::string string_literal(std::string_view text);

/// What the module's own symbols start with: "tdsl_mlp".
std::string module_stem(const Options& options);
/// The same for a def: "tdsl_mlp" for `main`, else "tdsl_mlp_f". A def can be renamed too.
std::string def_stem(std::string_view def, const Options& options);

std::string weights_file_name(std::string_view module);

}  // namespace tdsl::codegen
