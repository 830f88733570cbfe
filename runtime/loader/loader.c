#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tdsl/runtime.h"

struct tdsl_library {
  void* handle;
  const struct tdsl_module_info* module;
};

/// The linker's name for this program's own ELF header.
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/// Returns null, or a fault on which `dlopen` would crash or say that there is no such file.
static const char* inspect(const char* path) {
  FILE* file = fopen(path, "rbe");
  if (!file) return strerror(errno);
  ElfW(Ehdr) header;
  const int is_elf = fread(&header, sizeof header, 1, file) == 1 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  const long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  fclose(file);
  if (!is_elf) return "it is not a shared library";
  if (header.e_machine != own_header.e_machine) return "it was built for another architecture";
  // Linkers put the table of sections last.
  return (size_t)size < header.e_shoff + (size_t)header.e_shnum * header.e_shentsize ? "it is cut short" : NULL;
}

/// `dlopen` answers a path that it has seen with the library that it loaded then, even if the file has been rebuilt
/// since. So each call spells its path in a new way: a count, in binary, of "./" and ".//".
static void* open_current_file(const char* path, const char** reason) {
  static atomic_uint opened;
  char spelled[4096 + 128];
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
  const char* reason = inspect(path);
  if (reason) return reason;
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
