// Prints the least nanoseconds that a call takes.
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <time.h>

#include "net.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

int main(void) {
  const float x[4] = {1, 2, 3, 4};
  float y[4];
  struct tdsl_net_inputs inputs = {x, 4};
  struct tdsl_net_outputs outputs = {y};
  double least = 1e9;
  for (int round = 0; round < 1000; ++round) {
    const double start = now();
    for (int call = 0; call < 1000; ++call) {
      if (tdsl_net_run(&inputs, &outputs) != 0) return 1;
    }
    const double each = (now() - start) / 1000;
    if (each < least) least = each;
  }
  if (y[0] != 12) return 1;
  printf("%.1f\n", least);
  return 0;
}
