// What a language model's library has beside its defs: functions that tokenize and sample.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tensor/ir/module.h"

namespace tdsl::codegen {

/// Each is `tdsl_text_<name>` in runtime/text, and `<module>_<name>` in a library.
inline constexpr std::string_view kTextFunctions[] = {"tokenize", "detokenize", "is_end", "sample"};

/// The table that the def `vocabulary` gives, and the module's copy of it, which lowering may have padded or reordered.
struct Vocabulary {
  Array table;
  ir::Data data;
};
std::optional<Vocabulary> vocabulary_of(const ir::Module& module);

/// For the header. `stem` starts the C names of the module, and `macro` is that in capitals.
std::string text_declarations(const std::string& stem, const std::string& macro, const Vocabulary& vocabulary);

}  // namespace tdsl::codegen
