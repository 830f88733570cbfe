// The weights that a module is given while it runs. A call keeps those that it started with, and never waits.
#include <stdatomic.h>

#include "runtime/module/support.h"
#include "runtime/module/system.h"

typedef struct {
  const void* bytes;
  /// Of a file that the module mapped itself; else 0.
  int64_t mapped_size;
  atomic_long calls;
} Version;

struct tdsl_held_weights {
  /// The one that new calls take, and the one before or after it.
  Version versions[2];
  atomic_int current;
  atomic_int is_changing;
};

_Static_assert(sizeof(struct tdsl_held_weights) <= kHeldWeightsBytes, "modules give it this much room");

int32_t tdsl_weights_advise(const void* bytes, int64_t size) {
  const uintptr_t start = ((uintptr_t)bytes + kHugePage - 1) / kHugePage * kHugePage;
  const uintptr_t end = ((uintptr_t)bytes + (size_t)size) / kHugePage * kHugePage;
  if (start < end) advise_huge_pages(start, end - start);
  return 0;
}

const void* tdsl_weights_map(const char* path, int64_t* size) {
  *size = -1;
  const void* bytes = map_file(path, size);
  // An empty file is refused for what it holds.
  return *size == 0 ? path : bytes;
}

int32_t tdsl_weights_unmap(const void* bytes, int64_t size) {
  if (size > 0) unmap_file(bytes, (size_t)size);
  return 0;
}

int32_t tdsl_weights_replace(struct tdsl_held_weights* held, const void* bytes, int64_t mapped_size) {
  if (mapped_size != 0) tdsl_weights_advise(bytes, mapped_size);
  while (atomic_exchange(&held->is_changing, 1)) pause_briefly();
  const int current = atomic_load(&held->current);
  Version* old = &held->versions[current];
  held->versions[!current].bytes = bytes;
  held->versions[!current].mapped_size = mapped_size;
  atomic_store(&held->current, !current);
  while (atomic_load(&old->calls) != 0) pause_briefly();
  if (old->mapped_size != 0) tdsl_weights_unmap(old->bytes, old->mapped_size);
  atomic_store(&held->is_changing, 0);
  return 0;
}

int32_t tdsl_weights_drop(struct tdsl_held_weights* held) {
  const int is_in_use =
      atomic_load(&held->is_changing) || atomic_load(&held->versions[atomic_load(&held->current)].calls);
  return is_in_use ? 0 : tdsl_weights_replace(held, NULL, 0);
}

const void* tdsl_weights_borrow(struct tdsl_held_weights* held, int32_t* ticket) {
  for (;;) {
    *ticket = atomic_load(&held->current);
    Version* version = &held->versions[*ticket];
    atomic_fetch_add(&version->calls, 1);
    // If it is still current, whoever replaces it will see this call.
    const int is_current = atomic_load(&held->current) == *ticket;
    const void* bytes = is_current ? version->bytes : NULL;
    if (!bytes) atomic_fetch_sub(&version->calls, 1);
    if (is_current) return bytes;
  }
}

int32_t tdsl_weights_give_back(struct tdsl_held_weights* held, int32_t ticket) {
  atomic_fetch_sub(&held->versions[ticket].calls, 1);
  return 0;
}
