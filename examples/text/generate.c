// Goes on from a prompt: generate PROMPT [TEMPERATURE]. Build any GGUF file for it with --module lm.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lm.h"

static uint16_t cache[TDSL_LM_CACHE_SIZE / sizeof(uint16_t)];
static float logits[TDSL_LM_LOGITS_SIZE / sizeof(float)];
static int32_t tokens[TDSL_LM_TOKEN_ROOM(4096)];

int main(int argc, char** argv) {
  if (argc < 2 || strlen(argv[1]) > 4096) return puts("give a prompt of up to 4096 bytes"), 1;
  struct tdsl_lm_sampler sampler = {.temperature = argc > 2 ? strtof(argv[2], NULL) : 0.7F, .top_p = 0.9F, .seed = 1};
  int32_t count = tdsl_lm_tokenize(argv[1], (int32_t)strlen(argv[1]), TDSL_LM_START, tokens, TDSL_LM_TOKEN_ROOM(4096));
  for (int32_t position = 0, written = 0; written < 200; position += count, count = 1, ++written) {
    struct tdsl_lm_inputs inputs = {.tokens = tokens, .position = &position, .cache = cache, .T = count};
    const int32_t status = tdsl_lm_run(&inputs, &(struct tdsl_lm_outputs){logits});
    if (status != 0) return puts(tdsl_lm_message(status)), 1;
    tokens[0] = tdsl_lm_sample(logits, &sampler);
    if (tdsl_lm_is_end(tokens[0])) break;
    char text[4096];
    fwrite(text, 1, (size_t)tdsl_lm_detokenize(tokens, 1, 0, text, sizeof text), stdout);
    fflush(stdout);
  }
  putchar('\n');
}
