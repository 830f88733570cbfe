#include "tensor/codegen/interface/text.h"

#include <algorithm>
#include <cstring>

#include "runtime/text/text.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/graph.h"

namespace tdsl::codegen {

std::optional<Vocabulary> vocabulary_of(const ir::Module& module) {
  if (std::ranges::count(module.entries, TDSL_VOCABULARY_DEF, &ir::Entry::name) == 0) return std::nullopt;
  for (const ir::Data& data : module.data) {
    ir::Tensor source = data.contents;
    while (source->producer->operands.size() == 1) source = source->producer->operands[0];
    const auto* stored = ir::as<ir::Constant>(source);
    if (stored != nullptr && tdsl_is_vocabulary(stored->array.data<char>(), stored->array.byte_size()))
      return Vocabulary{stored->array, data};
  }
  return std::nullopt;
}

std::string text_declarations(const std::string& stem, const std::string& macro, const Vocabulary& vocabulary) {
  tdsl_vocabulary head{};
  std::memcpy(&head, vocabulary.table.data<char>(), sizeof head);
  return fmt::format(R"(/* Text is UTF-8, and needs no terminator. These functions are re-entrant and never allocate. */
#define {1}_START {2} /* the text starts a sequence, so it takes the model's start token, if there is one */
#define {1}_SPECIAL {3} /* special tokens, such as the end of a turn, are read from the text or written to it */
#define {1}_TOKEN_ROOM(length) ({4} * (length) + 8)

/* Returns the number of tokens, or -1 if there is too little room. It works in the rest of `tokens`, so give it a
 * capacity of {1}_TOKEN_ROOM(length), which always suffices. */
int32_t {0}_tokenize(const char* text, int32_t length, int32_t flags, int32_t* tokens, int32_t capacity);

/* Returns the number of bytes, or -1 for a bad token or too little room. If `text` is null, it only counts them. A token
 * may end inside a character. */
int32_t {0}_detokenize(const int32_t* tokens, int32_t count, int32_t flags, char* text, int32_t capacity);

/* Whether the model ends its turn with this token. */
int32_t {0}_is_end(int32_t token);

/* A member that is 0 does nothing, so a sampler of zeros takes the likeliest token. */
struct {0}_sampler {{
  float temperature;
  int32_t top_k; /* keeps this many of the likeliest tokens */
  float top_p;   /* then keeps the fewest whose chances add up to this share */
  uint64_t seed; /* each draw advances it */
}};

/* Returns the token that it draws. */
int32_t {0}_sample(const float* logits, struct {0}_sampler* sampler);
)",
                     stem, macro, int{kTextStart}, int{kTextSpecial}, tdsl_room_per_byte(head.traits));
}

}  // namespace tdsl::codegen
