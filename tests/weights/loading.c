// Takes the weights of y = x @ a @ b, those of a retrained model whose a and b are doubled, and files to be refused.
#include <pthread.h>

#include "../c_interface/support.h"
#include "net.h"

enum { kWidth = 96, kThreads = 3, kCalls = 2000 };

static float x[kWidth];
static float first[kWidth];

static int32_t run(float* y) {
  struct tdsl_net_inputs inputs = {x};
  struct tdsl_net_outputs outputs = {y};
  return tdsl_net_run(&inputs, &outputs);
}

/// How many times the first result a call gives; 0 if its elements disagree.
static float factor(void) {
  float y[kWidth];
  CHECK(run(y) == TDSL_NET_OK);
  for (int i = 0; i < kWidth; ++i) {
    if (y[i] / first[i] != y[0] / first[0]) return 0;
  }
  return y[0] / first[0];
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int finished;

static int add_finished(int count) {
  pthread_mutex_lock(&lock);
  const int total = finished += count;
  pthread_mutex_unlock(&lock);
  return total;
}

static void* call_often(void* unused) {
  for (int i = 0; i < kCalls; ++i) {
    const float found = factor();
    CHECK(found == 1 || found == 4);
  }
  add_finished(1);
  return unused;
}

static char* contents_of(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  char* bytes = malloc(1 << 20);
  *size = fread(bytes, 1, 1 << 20, file);
  fclose(file);
  return bytes;
}

int main(void) {
  for (int i = 0; i < kWidth; ++i) x[i] = 1;
  CHECK(run(first) == TDSL_NET_NO_WEIGHTS);
  CHECK(tdsl_net_load_weights("absent.weights") == TDSL_NET_WEIGHTS_UNREADABLE);
  CHECK(run(first) == TDSL_NET_NO_WEIGHTS);
  CHECK(tdsl_net_load_weights("net.weights") == TDSL_NET_OK);
  CHECK(run(first) == TDSL_NET_OK);
  fwrite(first, sizeof first, 1, stdout);

  CHECK(tdsl_net_load_weights(NULL) == TDSL_NET_NULL_POINTER);
  CHECK(tdsl_net_load_weights(".") == TDSL_NET_WEIGHTS_UNREADABLE);
  CHECK(tdsl_net_load_weights("empty") == TDSL_NET_WEIGHTS_INVALID);
  CHECK(tdsl_net_load_weights("net.h") == TDSL_NET_WEIGHTS_INVALID);
  CHECK(tdsl_net_load_weights("other/net.weights") == TDSL_NET_WEIGHTS_MISMATCH);
  size_t size = 0;
  char* bytes = contents_of("retrained/net.weights", &size);
  for (size_t cut = 0; cut < size; cut += cut < 128 ? 1 : 1000)
    CHECK(tdsl_net_set_weights(bytes, cut) == TDSL_NET_WEIGHTS_INVALID);
  for (int i = 0; i < 64; ++i) {
    bytes[i] ^= 1;
    CHECK(tdsl_net_set_weights(bytes, size) != TDSL_NET_OK);
    bytes[i] ^= 1;
  }
  CHECK(tdsl_net_set_weights(bytes + 1, size) == TDSL_NET_WEIGHTS_MISALIGNED);
  CHECK(tdsl_net_set_weights(NULL, size) == TDSL_NET_NULL_POINTER);
  CHECK(factor() == 1);
  CHECK(tdsl_net_set_weights(bytes, size) == TDSL_NET_OK);
  CHECK(factor() == 4);

  // Once other weights are in, no call reads the old ones.
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_create(&threads[i], NULL, call_often, NULL) == 0);
  while (add_finished(0) < kThreads) {
    CHECK(tdsl_net_load_weights("net.weights") == TDSL_NET_OK);
    memset(bytes, 0, size);
    free(bytes);
    bytes = contents_of("retrained/net.weights", &size);
    CHECK(tdsl_net_set_weights(bytes, size) == TDSL_NET_OK);
  }
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  return 0;
}
