// Runs the network twice, for its peak memory.
#include "net.h"

static float input[3 * 224 * 224], output[1000];

int main(void) {
  struct tdsl_net_inputs inputs = {input};
  struct tdsl_net_outputs outputs = {output};
  return tdsl_net_run(&inputs, &outputs) || tdsl_net_run(&inputs, &outputs);
}
