// Opens the library that it is given, calls it on both sides of a fork, and closes it; again and again.
#define _POSIX_C_SOURCE 200809L
#include <dirent.h>
#include <dlpack/dlpack.h>
#include <sys/wait.h>
#include <tdsl/runtime.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

static int count_threads(void) {
  int entries = 0;
  DIR* folder = opendir("/proc/self/task");
  while (readdir(folder)) ++entries;
  closedir(folder);
  return entries - 2;
}

// A thread that has been joined may take a moment to leave the list.
static int is_soon_alone(void) {
  for (int waits = 0; count_threads() > 1 && waits < 20000; ++waits) nanosleep(&(struct timespec){0, 1000000}, NULL);
  return count_threads() == 1;
}

static void call(const struct tdsl_function_info* function, struct Layers* layers) {
  static float y[64][96];
  void* data[] = {layers->x, layers->w, y};
  DLTensor tensors[3];
  union tdsl_value values[3];
  int32_t tags[3];
  for (int i = 0; i < 3; ++i) {
    const struct tdsl_argument_info* argument = &function->arguments[i];
    const DLDataType type = {(uint8_t)argument->type_code, (uint8_t)argument->type_bits, 1};
    tensors[i] = (DLTensor){data[i], {kDLCPU, 0}, argument->rank, type, (int64_t*)argument->shape, NULL, 0};
    values[i].handle = &tensors[i];
    tags[i] = argument->tag;
  }
  memset(y, 0, sizeof y);
  CHECK(function->call(values, tags, 3) == TDSL_OK && memcmp(y, layers->y, sizeof y) == 0);
}

int main(int argc, char** argv) {
  static struct Layers layers;
  CHECK(argc == 2);
  fill(&layers);
  for (int round = 0; round < 3; ++round) {
    char error[256];
    struct tdsl_library* library = tdsl_open(argv[1], error, sizeof error);
    if (!library) {
      puts(error);
      return 3;
    }
    const struct tdsl_function_info* function = tdsl_lookup("layers.main");
    call(function, &layers);
    CHECK(count_threads() == 3);

    CHECK(tdsl_register("alias", function) == 0 && tdsl_lookup("alias") == function);
    tdsl_unregister(function);
    CHECK(!tdsl_lookup("alias") && tdsl_lookup("layers.main") == function);

    int status = -1;
    if (fork() == 0) {
      alarm(20);
      call(function, &layers);
      exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);

    if (round == 2) puts(tdsl_module_of(library)->functions[0].signature);
    tdsl_close(library);
    CHECK(is_soon_alone() && !tdsl_lookup("layers.main"));
  }
  return 0;
}
