// Eight threads call one module, half with workspaces of their own between guard bytes. CALLS counts the calls.
#include <pthread.h>

#include "layers.h"
#include "support.h"

enum { kThreads = 8, kGuard = 4096 };

static struct Layers layers;

static void* call_repeatedly(void* own_workspace) {
  unsigned char* memory = malloc(TDSL_LAYERS_WORKSPACE_SIZE + 2 * kGuard);
  float* y = malloc(TDSL_LAYERS_Y_SIZE);
  memset(memory, 0xa5, TDSL_LAYERS_WORKSPACE_SIZE + 2 * kGuard);
  struct tdsl_layers_inputs inputs = {layers.x[0], layers.w[0]};
  struct tdsl_layers_outputs outputs = {y};
  for (long call = 0; call < CALLS / kThreads; ++call) {
    memset(y, 0xff, TDSL_LAYERS_Y_SIZE);
    CHECK(0 == (own_workspace ? tdsl_layers_run_with(&inputs, &outputs, memory + kGuard, TDSL_LAYERS_WORKSPACE_SIZE)
                              : tdsl_layers_run(&inputs, &outputs)));
    CHECK(memcmp(y, layers.y, TDSL_LAYERS_Y_SIZE) == 0);
  }
  for (int i = 0; i < kGuard; ++i) CHECK(memory[i] == 0xa5 && memory[kGuard + TDSL_LAYERS_WORKSPACE_SIZE + i] == 0xa5);
  free(y);
  free(memory);
  return NULL;
}

int main(void) {
  CHECK(TDSL_LAYERS_WORKSPACE_SIZE > 0);
  fill(&layers);
  tdsl_layers_set_threads(3);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i)
    CHECK(pthread_create(&threads[i], NULL, call_repeatedly, i % 2 ? &layers : NULL) == 0);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  return 0;
}
