// Tokenizing and sampling, with no allocator and no system. A built library exports the first four functions, without
// their first parameter; docs/language-models.md says what they do.
#pragma once

#include "runtime/text/vocabulary.h"

#ifdef __cplusplus
extern "C" {
#endif

enum tdsl_text_flag { kTextStart = 1, kTextSpecial = 2 };

struct tdsl_sampler {
  float temperature;
  int32_t top_k;
  float top_p;
  uint64_t seed;
};

int32_t tdsl_text_tokenize(const struct tdsl_vocabulary* table, const char* text, int32_t length, int32_t flags,
                           int32_t* tokens, int32_t capacity);
int32_t tdsl_text_detokenize(const struct tdsl_vocabulary* table, const int32_t* tokens, int32_t count, int32_t flags,
                             char* text, int32_t capacity);
int32_t tdsl_text_is_end(const struct tdsl_vocabulary* table, int32_t token);
int32_t tdsl_text_sample(const struct tdsl_vocabulary* table, const float* logits, struct tdsl_sampler* sampler);

/// Looks for special tokens in `trusted`, which is null or else `text` with any parts blanked out.
int32_t tdsl_text_tokenize_trusting(const struct tdsl_vocabulary* table, const char* text, const char* trusted,
                                    int32_t length, int32_t flags, int32_t* tokens, int32_t capacity);
/// The bytes of the character that a text starts with; 0 if it starts with none.
int32_t tdsl_text_character_length(const char* text, int32_t length);

#ifdef __cplusplus
}
#endif
