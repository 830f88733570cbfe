// Takes the noise out of speech with GTCRN, one frame of a spectrum at a time, from standard input to standard output.
// The model's three caches are states, so they pass from frame to frame with no code here.
//
//   tdsl build gtcrn.onnx --state '*_cache=*_cache_out' -o out
//   cc enhance.c -Iout out/libgtcrn.a -lm -lpthread -o enhance
#include <stdio.h>

#include "gtcrn.h"

// Zero bytes are the first state.
static float conv_cache[TDSL_GTCRN_CONV_CACHE_SIZE / sizeof(float)];
static float tra_cache[TDSL_GTCRN_TRA_CACHE_SIZE / sizeof(float)];
static float inter_cache[TDSL_GTCRN_INTER_CACHE_SIZE / sizeof(float)];

int main(void) {
  float noisy[TDSL_GTCRN_MIX_SIZE / sizeof(float)];
  float clean[TDSL_GTCRN_ENH_SIZE / sizeof(float)];
  struct tdsl_gtcrn_inputs inputs = {
      .mix = noisy, .conv_cache = conv_cache, .tra_cache = tra_cache, .inter_cache = inter_cache};
  struct tdsl_gtcrn_outputs outputs = {.enh = clean};

  while (fread(noisy, sizeof noisy, 1, stdin) == 1) {
    const int32_t status = tdsl_gtcrn_run(&inputs, &outputs);
    if (status != 0) {
      fprintf(stderr, "%s\n", tdsl_gtcrn_message(status));
      return 1;
    }
    if (fwrite(clean, sizeof clean, 1, stdout) != 1) return 1;
  }
  return 0;
}
