// Enlarges the image on standard input to standard output.
#include "super_resolution.h"

#include "support.h"

int main(void) {
  static float small[TDSL_SUPER_RESOLUTION_INPUT_SIZE / sizeof(float)];
  static float large[TDSL_SUPER_RESOLUTION_OUTPUT_SIZE / sizeof(float)];
  struct tdsl_super_resolution_inputs inputs = {.input = small};
  struct tdsl_super_resolution_outputs outputs = {.output = large};
  CHECK(fread(small, sizeof small, 1, stdin) == 1);
  CHECK(tdsl_super_resolution_run(&inputs, &outputs) == 0);
  CHECK(fwrite(large, sizeof large, 1, stdout) == 1);
  return 0;
}
