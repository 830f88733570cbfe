// Written as for microTVM, with a thread pool of its own and a second module beside it.
#include "default.h"
#include "layers.h"
#include "support.h"

static void run_backwards(void* context, void (*task)(void*, int64_t), void* closure, int64_t count) {
  *(int64_t*)context += count;
  while (count-- > 0) task(closure, count);
}

int main(void) {
  static struct Layers layers;
  static float y[64][96];
  static double workspace[TVMGEN_DEFAULT_WORKSPACE_SIZE / 8 + 1];
  fill(&layers);

  int64_t tasks = 0;
  struct tvmgen_default_parallel_for pool = {run_backwards, &tasks};
  struct tvmgen_default_inputs inputs = {.x = layers.x, .w = layers.w};
  struct tvmgen_default_outputs outputs = {.y = y};
  struct tvmgen_default_devices devices = {.cpu = &pool};
  CHECK(tvmgen_default_run(&inputs, &outputs, &devices) == 0 && memcmp(y, layers.y, sizeof y) == 0 && tasks >= 4);

  tasks = 0;
  devices.cpu = NULL;
  memset(y, 0, sizeof y);
  CHECK(tvmgen_default_run_with(&inputs, &outputs, &devices, workspace, TVMGEN_DEFAULT_WORKSPACE_SIZE) == 0);
  CHECK(memcmp(y, layers.y, sizeof y) == 0 && tasks == 0);

  CHECK(tvmgen_default_run_with(&inputs, &outputs, &devices, workspace, TVMGEN_DEFAULT_WORKSPACE_SIZE - 1) ==
        TVMGEN_DEFAULT_WORKSPACE_TOO_SMALL);
  CHECK(tvmgen_default_run_with(&inputs, &outputs, &devices, (char*)workspace + 4, TVMGEN_DEFAULT_WORKSPACE_SIZE) ==
        TVMGEN_DEFAULT_WORKSPACE_MISALIGNED);
  CHECK(tvmgen_default_run(NULL, &outputs, &devices) == TVMGEN_DEFAULT_NULL_POINTER);
  inputs.w = NULL;
  CHECK(strcmp(tvmgen_default_message(tvmgen_default_run(&inputs, &outputs, &devices)), "a pointer is null") == 0);

  struct tdsl_layers_inputs other_inputs = {layers.x[0], layers.w[0]};
  struct tdsl_layers_outputs other_outputs = {y[0]};
  memset(y, 0, sizeof y);
  CHECK(tdsl_layers_run(&other_inputs, &other_outputs) == 0 && memcmp(y, layers.y, sizeof y) == 0);
  return 0;
}
