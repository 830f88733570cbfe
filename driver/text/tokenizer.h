// A module's tokenizer in this process: the code that a built library has, over the table that the module gives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/text/text.h"
#include "tdsl/module.h"

namespace tdsl::driver {

using Tokens = std::vector<int32_t>;

class Tokenizer {
 public:
  /// Throws if the module has no vocabulary.
  explicit Tokenizer(const Module& module);

  /// Special tokens are looked for in `trusted`, which is empty or else `text` with any parts blanked out.
  Tokens tokenize(std::string_view text, std::string_view trusted, bool is_start) const;
  /// `flags` are of `tdsl_text_flag`. The bytes may end inside a character.
  std::string detokenize(const Tokens& tokens, int32_t flags) const;

  const tdsl_vocabulary& table() const { return *table_.data<tdsl_vocabulary>(); }
  int64_t size() const { return table().tokens.count - 1; }
  Tokens special_tokens() const;
  /// Jinja source; empty if the file has none.
  std::string_view chat_template() const;

 private:
  Array table_;
};

}  // namespace tdsl::driver
