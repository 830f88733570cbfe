// Reading language models from GGUF files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tdsl/program.h"

namespace tdsl {

struct GgufOptions {
  /// The tokens that the cache holds; by default the model's context, or 4096 if that is less.
  std::optional<int64_t> context;
  /// A program to use in place of the one that tdsl has for the file's architecture.
  std::string architecture;
  /// Leaves the tokenizer out.
  bool only_main = false;

  static constexpr std::string_view kContext = "context";
};

/// The model as a program whose `main` takes tokens, their position and the cache, and gives the last token's logits.
/// Of a split model, give the first file. Throws `Error` for a damaged file, and names a type, an architecture or a
/// tokenizer that is not supported. docs/language-models.md has the details.
Program import_gguf(const std::string& path, const GgufOptions& options = {});

}  // namespace tdsl
