// The GGUF importer, and the tokenizer that it makes.
#include "tdsl/gguf.h"

#include "runtime/text/text.h"
#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) {
  const Program program = import_gguf(file_with("model.gguf", bytes));
  check_imported(program);
  if (program.weights.back().name != TDSL_VOCABULARY_DEF) return;
  const auto* table = program.weights.back().array.data<tdsl_vocabulary>();
  std::vector<int32_t> tokens(tdsl_room_per_byte(table->traits) * bytes.size() + 8);
  const int32_t count =
      tdsl_text_tokenize(table, bytes.data(), static_cast<int32_t>(bytes.size()), kTextStart | kTextSpecial,
                         tokens.data(), static_cast<int32_t>(tokens.size()));
  if (count < 0 || tdsl_text_detokenize(table, tokens.data(), count, kTextStart, nullptr, 0) < 0)
    throw std::logic_error("a text does not tokenize");
}
