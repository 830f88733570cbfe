// Prints the number of threads that a call started, and a hash of its results.
#include <dirent.h>

#include "net.h"
#include "support.h"

enum { kSide = 512, kCount = kSide * kSide };

int main(void) {
  static float x[kCount];
  static float y[kCount];
  for (int i = 0; i < kCount; ++i) x[i] = 1.0F / (float)(i % 977 + 1);
  float total = 0;
  CHECK(tdsl_net_run(&(struct tdsl_net_inputs){x}, &(struct tdsl_net_outputs){y, &total}) == 0);

  uint32_t hash = 0;
  memcpy(&hash, &total, sizeof hash);
  for (size_t i = 0; i < sizeof y; ++i) hash = hash * 31 + ((const unsigned char*)y)[i];
  int threads = 0;
  DIR* tasks = opendir("/proc/self/task");
  for (const struct dirent* task = readdir(tasks); task; task = readdir(tasks)) threads += task->d_name[0] != '.';
  closedir(tasks);
  printf("%d %u\n", threads, hash);
  return 0;
}
