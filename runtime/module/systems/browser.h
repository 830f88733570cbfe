// WebAssembly with shared memory, where the runtime is only the pool. runtime/browser/module.mjs gives it its workers,
// its clock and its count of CPUs.
#pragma once

int32_t tdsl_worker_start(void* (*work)(void*), void* argument);

static inline const char* setting(const char* name, char* room) {
  (void)name, (void)room;
  return NULL;
}

struct Thread {
  char unused;
};

static inline bool start_thread(Thread* thread, void* (*work)(void*), void* argument, size_t stack_bytes) {
  (void)thread, (void)stack_bytes;
  return tdsl_worker_start(work, argument);
}

/// A page's own thread may not wait.
static inline void join_thread(Thread* thread) { (void)thread; }

static inline void sleep_on(Thread* thread, atomic_int* word) {
  (void)thread;
  __builtin_wasm_memory_atomic_wait32((int*)word, 1, -1);
}

static inline void rouse(Thread* thread, atomic_int* word) {
  (void)thread;
  __builtin_wasm_memory_atomic_notify((int*)word, 1);
}

static inline void yield_thread(void) {}
static inline long process_id(void) { return 1; }
