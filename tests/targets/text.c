// Tokenizes and samples with no C library. The vocabulary has a token for each byte, and then "th".
#include "lm.h"
#include "start.h"

int check(void) {
  static float logits[288];
  static int32_t tokens[TDSL_LM_TOKEN_ROOM(17)];
  static char text[16];
  static struct tdsl_lm_sampler sampler;
  if (tdsl_lm_tokenize("th\xc3\xa9<|endoftext|>", 17, TDSL_LM_SPECIAL, tokens, TDSL_LM_TOKEN_ROOM(17)) != 4)
    return kWrong;
  if (tokens[0] != 256 || tokens[1] != 0xC3 || tdsl_lm_is_end(tokens[2]) || !tdsl_lm_is_end(tokens[3]))
    return kWrong + 1;
  if (tdsl_lm_detokenize(tokens, 4, 0, text, sizeof text) != 4 || text[1] != 'h') return kWrong + 2;

  // The chances are as 1 to 3.
  logits[7] = 9;
  logits[9] = 9 + 1.0986F;
  sampler.temperature = 1;
  sampler.top_k = 3;
  sampler.top_p = 0.9F;
  int sevens = 0;
  for (int draw = 0; draw < 400; ++draw) {
    const int32_t token = tdsl_lm_sample(logits, &sampler);
    if (token != 7 && token != 9) return kWrong + 3;
    sevens += token == 7;
  }
  return sevens > 65 && sevens < 135 ? 0 : kWrong + 4;
}
