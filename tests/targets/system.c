// Runs system.tdsl on three threads, and leaves with 0 if all is right. It needs no C library. WEIGHTS is the path of
// the weights file, if there is one, and VARIANT the CPU whose code should run. The test writes w as `weight` does.
#include "system.h"

#include <tdsl/runtime.h>

#include "start.h"

enum { kRows = 201, kWidth = 96, kCalls = 3 };

static float weight(int k, int j) { return (float)((k * kWidth + j) % 5 - 2); }

static float x[kRows][kWidth];
static float y[kRows][kWidth];

static int is_right(int row) {
  float hidden[kWidth];
  for (int j = 0; j < kWidth; ++j) {
    float sum = 0;
    for (int k = 0; k < kWidth; ++k) sum += x[row][k] * weight(k, j);
    hidden[j] = sum > 0 ? sum : 0;
  }
  for (int j = 0; j < kWidth; ++j) {
    float sum = 0;
    for (int k = 0; k < kWidth; ++k) sum += hidden[k] * weight(j, k);
    if (sum != y[row][j]) return 0;
  }
  return 1;
}

static int are_equal(const char* a, const char* b) { return *a == *b && (*a == '\0' || are_equal(a + 1, b + 1)); }

int check(void) {
  const double one = 1;
  double grown = 0;
  struct tdsl_system_inputs inputs = {x[0], &one, kRows};
  struct tdsl_system_outputs outputs = {y[0], &grown};
#ifdef WEIGHTS
  if (tdsl_system_run(&inputs, &outputs) != TDSL_SYSTEM_NO_WEIGHTS) return kWrong;
  if (tdsl_system_load_weights("absent") != TDSL_SYSTEM_WEIGHTS_UNREADABLE) return kWrong + 1;
  if (tdsl_system_load_weights("empty") != TDSL_SYSTEM_WEIGHTS_INVALID) return kWrong + 2;
  if (tdsl_system_load_weights(WEIGHTS) != 0 || tdsl_system_load_weights(WEIGHTS) != 0) return kWrong + 3;
#endif
  tdsl_system_set_threads(3);
  for (int call = 0; call < kCalls; ++call) {
    for (int i = 0; i < kRows * kWidth; ++i) x[i / kWidth][i % kWidth] = (float)((i + call) % 7 - 3);
    const int status = tdsl_system_run(&inputs, &outputs);
    if (status != 0) return status;
    for (int row = call; row < kRows; row += kCalls) {
      if (!is_right(row)) return kWrong + 4;
    }
    // The threads end, and start again.
    if (call == 1 && tdsl_system_info.release() != 0) return kWrong + 5;
  }
  if (!(grown > 2.718281828 && grown < 2.718281829)) return kWrong + 6;
  return are_equal(tdsl_system_variant(), VARIANT) ? 0 : kWrong + 7;
}
