// The patterns by which byte-level tokenizers cut text into pieces.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/text/vocabulary.h"

namespace tdsl::gguf {

struct Pattern {
  std::vector<tdsl_step> steps;
  std::vector<tdsl_character_range> ranges;
  /// What such a vocabulary does, unless its file says otherwise.
  uint32_t traits = 0;
};

/// By the value of `tokenizer.ggml.pre`. Refuses an unknown one, since a wrong cut would give no sign.
Pattern pattern_named(std::string_view name);

}  // namespace tdsl::gguf
