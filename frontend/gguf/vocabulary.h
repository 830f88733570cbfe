// A GGUF file's tokenizer, as the table of runtime/text.
#pragma once

#include "frontend/gguf/read.h"

namespace tdsl::gguf {

/// A vector of `u8`; nothing if the file has no tokenizer. There may be more logits than tokens, but not fewer.
std::optional<Array> vocabulary_of(const File& file, int64_t logits);

}  // namespace tdsl::gguf
