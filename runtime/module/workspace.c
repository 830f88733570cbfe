// The workspaces of plain `_run`. Each call takes a spare block for itself, so that calls never wait for each other.
#include <stdatomic.h>

#include "runtime/module/support.h"
#include "runtime/module/system.h"

enum { kSpares = 64, kPage = 1 << 16 };

/// Stands before the bytes that a call gets.
typedef struct {
  _Alignas(64) void* mapping;
  size_t mapped_bytes;
  int64_t capacity;
} Block;

static _Atomic(Block*) spares[kSpares];

static uintptr_t round_up(uintptr_t value, uintptr_t unit) { return (value + unit - 1) & -unit; }

static Block* map_block(int64_t bytes) {
  if (bytes > INTPTR_MAX - 4 * kHugePage) return NULL;
  const size_t slack = bytes >= kHugePage / 4 ? kHugePage : 0;
  const size_t size = round_up((size_t)bytes + sizeof(Block), slack ? kHugePage : kPage);
  void* mapping = map_memory(size + slack);
  if (!mapping) return NULL;
  const uintptr_t start = round_up((uintptr_t)mapping, slack ? kHugePage : 1);
  if (slack) advise_huge_pages(start, size);

  Block* block = (Block*)start;
  block->mapping = mapping;
  block->mapped_bytes = size + slack;
  block->capacity = (int64_t)(size - sizeof(Block));
  return block;
}

static void unmap_block(const Block* block) { unmap_memory(block->mapping, block->mapped_bytes); }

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
