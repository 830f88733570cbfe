// The workspaces of plain `_run`. Each call takes a spare block for itself, so that calls never wait for each other.
#include <stdatomic.h>

#include "runtime/module/support.h"
#include "runtime/module/system.h"

enum { kSpares = 64, kPage = 1 << 16, kHugePage = 1 << 21 };

/// Stands before the bytes that a call gets.
typedef struct {
  _Alignas(64) long mapping;
  long mapped_bytes;
  int64_t capacity;
} Block;

static _Atomic(Block*) spares[kSpares];

static long round_up(long value, long unit) { return (value + unit - 1) & -unit; }

static Block* map_block(int64_t bytes) {
  enum { kReadWrite = 3, kPrivateAnonymous = 0x22, kUseHugePages = 14 };
  if (bytes > INT64_MAX / 2) return NULL;
  const long slack = bytes >= kHugePage / 4 ? kHugePage : 0;
  const long size = round_up(bytes + (long)sizeof(Block), slack ? kHugePage : kPage);
  const long mapping = system_call(kMmap, 0, size + slack, kReadWrite, kPrivateAnonymous, -1);
  if (mapping < 0) return NULL;
  const long start = slack ? round_up(mapping, kHugePage) : mapping;
  if (slack) system_call(kMadvise, start, size, kUseHugePages, 0, 0);

  Block* block = (Block*)start;
  block->mapping = mapping;
  block->mapped_bytes = size + slack;
  block->capacity = size - (long)sizeof(Block);
  return block;
}

static void unmap_block(const Block* block) { system_call(kMunmap, block->mapping, block->mapped_bytes, 0, 0, 0); }

static Block* take_spare(void) {
  for (int i = 0; i < kSpares; ++i) {
    if (!atomic_load_explicit(&spares[i], memory_order_relaxed)) continue;
    Block* block = atomic_exchange_explicit(&spares[i], NULL, memory_order_acquire);
    if (block) return block;
  }
  return NULL;
}

void* tdsl_workspace_acquire(int64_t* bytes) {
  Block* block = take_spare();
  if (!block || block->capacity < *bytes) {
    if (block) unmap_block(block);
    block = map_block(*bytes);
    if (!block) return NULL;
  }
  *bytes = block->capacity;
  return block + 1;
}

int32_t tdsl_workspace_release(void* workspace) {
  Block* block = (Block*)workspace - 1;
  for (int i = 0; i < kSpares; ++i) {
    Block* none = NULL;
    if (atomic_compare_exchange_strong_explicit(&spares[i], &none, block, memory_order_release, memory_order_relaxed)) {
      return 0;
    }
  }
  unmap_block(block);
  return 0;
}

int32_t tdsl_workspace_free_spares(void) {
  for (const Block* block = take_spare(); block; block = take_spare()) unmap_block(block);
  return 0;
}
