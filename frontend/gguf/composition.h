// The tables by which a built tokenizer puts text in Unicode's normal form C.
#pragma once

#include <vector>

#include "runtime/text/vocabulary.h"

namespace tdsl::gguf {

/// The sections of `tdsl_vocabulary` that have these names.
struct Composition {
  std::vector<tdsl_character_range> classes;
  std::vector<tdsl_composite> decompositions;
  std::vector<tdsl_composite> compositions;
};

Composition unicode_composition();

}  // namespace tdsl::gguf
