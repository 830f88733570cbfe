#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tdsl/runtime.h"

struct tdsl_library {
  void* handle;
  const struct tdsl_module_info* module;
};

/// `dlopen` answers a path that it has seen with the library that it loaded then, even if the file has been rebuilt
/// since. So each call spells its path in a new way: a count, in binary, of "./" and ".//".
static void* open_current_file(const char* path, const char** reason) {
  static atomic_uint opened;
  char spelled[4096 + 128];
  if (access(path, R_OK) != 0) {
    *reason = strerror(errno);
    return NULL;
  }
  size_t length = 0;
  if (path[0] == '/') spelled[length++] = '/';
  for (unsigned count = atomic_fetch_add(&opened, 1) + 1; count != 0; count /= 2) {
    length += (size_t)snprintf(spelled + length, sizeof spelled - length, "%s", count % 2 ? "./" : ".//");
  }
  length += (size_t)snprintf(spelled + length, sizeof spelled - length, "%s", path);

  void* handle = dlopen(spelled, RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    *reason = dlerror();
    if (strncmp(*reason, spelled, length) == 0 && (*reason)[length] == ':') *reason += length + strlen(": ");
  }
  return handle;
}

/// Returns null, or why it failed.
static const char* load(const char* path, struct tdsl_library* library) {
  const char* reason = NULL;
  library->handle = open_current_file(path, &reason);
  if (!library->handle) return reason;
  library->module = dlsym(library->handle, "tdsl_module");
  if (!library->module) return "it was not built by tdsl";
  if (library->module->abi_version != TDSL_ABI_VERSION) return "it has another ABI version; build it again";
  return tdsl_register_module(library->module) == 0 ? NULL : "out of memory";
}

struct tdsl_library* tdsl_open(const char* path, char* error, size_t error_size) {
  struct tdsl_library* library = calloc(1, sizeof *library);
  const char* reason = library ? load(path, library) : "out of memory";
  if (!reason) return library;
  if (error) snprintf(error, error_size, "cannot load %s: %s", path, reason);
  if (library && library->handle) dlclose(library->handle);
  free(library);
  return NULL;
}

const struct tdsl_module_info* tdsl_module_of(const struct tdsl_library* library) { return library->module; }

void tdsl_close(struct tdsl_library* library) {
  if (!library) return;
  tdsl_unregister_module(library->module);
  dlclose(library->handle);
  free(library);
}
