// What the runtime asks of a core and of a system. It is compiled for targets whose C library is not installed, so each
// file of systems/ declares for itself what it calls.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Tells the core that this thread is spinning.
static inline void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  __asm__ volatile("yield");
#endif
}

/// This thread's rounding and its treatment of denormals, without the flags that record exceptions.
static inline uint64_t float_mode(void) {
  uint64_t mode = 0;
#if defined(__x86_64__)
  enum { kFlags = 0x3f };
  __asm__ volatile("stmxcsr %0" : "+m"(mode));
  mode &= ~(uint64_t)kFlags;
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#elif defined(__arm__)
  enum { kControls = 0x07c00000 };
  uint32_t word;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(word));
  mode = word & kControls;
#elif defined(__riscv)
  __asm__ volatile("frrm %0" : "=r"(mode));
#endif
  return mode;
}

/// Gives this thread a mode that `float_mode` read. Writing the register is slow, and seldom needed.
static inline void take_float_mode(uint64_t mode) {
  if (mode == float_mode()) return;
#if defined(__x86_64__)
  __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#elif defined(__arm__)
  __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)mode) : "memory");
#elif defined(__riscv)
  __asm__ volatile("fsrm %0" : : "r"(mode) : "memory");
#endif
}

/// The number at `*text`, which moves past it; 0 if there is none.
static inline int64_t parse_count(const char** text) {
  int64_t value = 0;
  for (; **text >= '0' && **text <= '9'; ++*text) {
    if (value < INT64_MAX / 100) value = value * 10 + (**text - '0');
  }
  return value;
}

enum { kSettingBytes = 32, kHugePage = 1 << 21 };
/// A variable of the environment, or null. `room` has `kSettingBytes`, and may be where it is put.
static inline const char* setting(const char* name, char* room);

typedef struct Thread Thread;
/// The application's signals never reach it.
static inline bool start_thread(Thread* thread, void* (*work)(void*), void* argument, size_t stack_bytes);
static inline void join_thread(Thread* thread);
/// For the thread itself, while `*word` is 1. It may return early.
static inline void sleep_on(Thread* thread, atomic_int* word);
/// For another, which has changed `*word`.
static inline void rouse(Thread* thread, atomic_int* word);
static inline void yield_thread(void);
/// It is not 0, and differs in the child of a `fork`.
static inline long process_id(void);

#if defined(__wasm__)
#include "runtime/module/systems/browser.h"
#else

static inline int64_t monotonic_nanoseconds(void);
static inline void pause_briefly(void);
/// Those that this process may run on, or 0 if that is not known.
static inline int64_t allowed_cpus(void);

/// Null if there is no more.
static inline void* map_memory(size_t bytes);
static inline void unmap_memory(void* start, size_t bytes);
/// Of whole huge pages.
static inline void advise_huge_pages(uintptr_t start, size_t bytes);
/// Null if it fails, or if the file is empty. `*size` is left alone unless the file can be read.
static inline const void* map_file(const char* path, int64_t* size);
static inline void unmap_file(const void* start, size_t bytes);

#if defined(_WIN32)
#include "runtime/module/systems/windows.h"
#elif defined(__APPLE__)
#include "runtime/module/systems/apple.h"
#else
#include "runtime/module/systems/linux.h"
#endif
#endif
