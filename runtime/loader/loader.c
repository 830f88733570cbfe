#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): for memfd_create.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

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
static void* open_current_file(const char* path, int flags, const char** reason) {
  static atomic_uint opened;
  char spelled[4096 + 128];
  size_t length = 0;
  if (path[0] == '/') spelled[length++] = '/';
  for (unsigned count = atomic_fetch_add(&opened, 1) + 1; count != 0; count /= 2) {
    length += (size_t)snprintf(spelled + length, sizeof spelled - length, "%s", count % 2 ? "./" : ".//");
  }
  length += (size_t)snprintf(spelled + length, sizeof spelled - length, "%s", path);

  void* handle = dlopen(spelled, RTLD_NOW | RTLD_LOCAL | flags);
  if (!handle && !(flags & RTLD_NOLOAD)) {
    *reason = dlerror();
    if (strncmp(*reason, spelled, length) == 0 && (*reason)[length] == ':') *reason += length + strlen(": ");
  }
  return handle;
}

static void* open_copy(const char* path, const char** reason) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const int copy = file < 0 ? -1 : memfd_create("tdsl", MFD_CLOEXEC);
  ssize_t sent = copy < 0 ? -1 : 1;
  while (sent > 0) sent = sendfile(copy, file, NULL, 1 << 30);
  if (sent < 0) *reason = strerror(errno);
  char name[32];
  snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
  void* handle = sent == 0 ? open_current_file(name, 0, reason) : NULL;
  if (copy >= 0) close(copy);
  if (file >= 0) close(file);
  return handle;
}

/// `dlopen` gives one instance of a file to all who ask. One that holds the weights it was given must not be shared.
static void* open_own_instance(const char* path, const char** reason) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  void* handle = open_current_file(path, RTLD_NOLOAD, reason);
  if (handle && dlsym(handle, "tdsl_module_weights")) {
    dlclose(handle);
    handle = open_copy(path, reason);
  } else if (!handle) {
    handle = open_current_file(path, 0, reason);
  }
  pthread_mutex_unlock(&lock);
  return handle;
}

enum { kPathBytes = 4096, kReasonBytes = kPathBytes + 256 };

/// Returns null, or why it failed, which it may write into `text`.
static const char* load_weights(void* handle, const char* path, const char* weights, char* text) {
  const struct tdsl_weights_file* file = dlsym(handle, "tdsl_module_weights");
  if (!file) return weights ? "it holds its own weights, and takes no file of them" : NULL;
  char beside[kPathBytes];
  const char* slash = strrchr(path, '/');
  snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, file->name);
  const int32_t status = file->load(weights ? weights : beside);
  if (status == TDSL_OK) return NULL;
  snprintf(text, kReasonBytes, "%s: %s", weights ? weights : beside, file->message(status));
  return text;
}

/// Likewise.
static const char* load(const char* path, const char* weights, struct tdsl_library* library, char* text) {
  const char* reason = inspect(path);
  if (reason) return reason;
  library->handle = open_own_instance(path, &reason);
  if (!library->handle) return reason;
  library->module = dlsym(library->handle, "tdsl_module");
  if (!library->module) return "it was not built by tdsl";
  if (library->module->abi_version != TDSL_ABI_VERSION) return "it has another ABI version; build it again";
  reason = load_weights(library->handle, path, weights, text);
  if (reason) return reason;
  return tdsl_register_module(library->module) == 0 ? NULL : "out of memory";
}

struct tdsl_library* tdsl_open(const char* path, char* error, size_t error_size) {
  return tdsl_open_with(path, NULL, error, error_size);
}

struct tdsl_library* tdsl_open_with(const char* path, const char* weights, char* error, size_t error_size) {
  char text[kReasonBytes];
  struct tdsl_library* library = calloc(1, sizeof *library);
  const char* reason = library ? load(path, weights, library, text) : "out of memory";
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
