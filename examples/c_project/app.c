#include <stdio.h>

#include "xor_net.h"

int main(void) {
  const float x[4][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  float y[4];

  struct tdsl_xor_net_inputs inputs = {.x = x[0], .N = 4};
  struct tdsl_xor_net_outputs outputs = {.y = y};
  const int32_t status = tdsl_xor_net_run(&inputs, &outputs);
  if (status != 0) {
    fprintf(stderr, "%s\n", tdsl_xor_net_message(status));
    return 1;
  }

  for (int i = 0; i < 4; ++i) printf("%g xor %g = %g\n", x[i][0], x[i][1], y[i]);
  return 0;
}
