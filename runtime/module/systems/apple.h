// macOS and iOS, where only libSystem may make system calls.
#pragma once

enum { kSetMask = 3, kMonotonic = 8, kAnonymous = 0x1000 };
#include "runtime/module/systems/posix.h"

char* getenv(const char* name);
int getpid(void);
int sched_yield(void);
int nanosleep(const Time* time, Time* left);
int open(const char* path, int flags, ...);
long lseek(int file, long offset, int from);
int close(int file);
void* mmap(void* place, size_t bytes, int protection, int flags, int file, long offset);
int munmap(void* start, size_t bytes);
int sysctlbyname(const char* name, void* value, size_t* size, void* new_value, size_t new_size);
int pthread_mutex_init(Opaque* lock, const Opaque* attributes);
int pthread_mutex_lock(Opaque* lock);
int pthread_mutex_unlock(Opaque* lock);
int pthread_cond_init(Opaque* condition, const Opaque* attributes);
int pthread_cond_wait(Opaque* condition, Opaque* lock);
int pthread_cond_signal(Opaque* condition);

static inline const char* setting(const char* name, char* room) {
  (void)room;
  return getenv(name);
}

struct Thread {
  unsigned long handle;
  Opaque lock;
  Opaque changed;
};

static inline bool start_thread(Thread* thread, void* (*work)(void*), void* argument, size_t stack_bytes) {
  return pthread_mutex_init(&thread->lock, NULL) == 0 && pthread_cond_init(&thread->changed, NULL) == 0 &&
         start_pthread(&thread->handle, work, argument, stack_bytes);
}

static inline void join_thread(Thread* thread) { pthread_join(thread->handle, NULL); }

static inline void sleep_on(Thread* thread, atomic_int* word) {
  pthread_mutex_lock(&thread->lock);
  if (atomic_load(word) == 1) pthread_cond_wait(&thread->changed, &thread->lock);
  pthread_mutex_unlock(&thread->lock);
}

static inline void rouse(Thread* thread, atomic_int* word) {
  (void)word;
  pthread_mutex_lock(&thread->lock);
  pthread_cond_signal(&thread->changed);
  pthread_mutex_unlock(&thread->lock);
}

static inline void yield_thread(void) { sched_yield(); }
static inline long process_id(void) { return getpid(); }
static inline void pause_briefly(void) { nanosleep(&(Time){0, 50000}, NULL); }

/// 0 if the system does not know the name.
static inline int32_t system_number(const char* name) {
  int32_t value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

/// Where there are two kinds of core, the slower would hold the others up.
static inline int64_t allowed_cpus(void) {
  const int32_t fastest = system_number("hw.perflevel0.logicalcpu");
  return fastest > 0 ? fastest : system_number("hw.logicalcpu");
}

static inline long open_to_read(const char* path) {
  enum { kNoBlockingCloseOnExec = 0x1000004 };
  return open(path, kNoBlockingCloseOnExec);
}

static inline long seek_to_end(long file) {
  enum { kFromEnd = 2 };
  return lseek((int)file, 0, kFromEnd);
}

static inline void close_file(long file) { close((int)file); }

static inline void* map_pages(size_t bytes, int protection, int flags, long file) {
  void* start = mmap(NULL, bytes, protection, flags, (int)file, 0);
  return (intptr_t)start == -1 ? NULL : start;
}

static inline void unmap_memory(void* start, size_t bytes) { munmap(start, bytes); }
static inline void advise_huge_pages(uintptr_t start, size_t bytes) { (void)start, (void)bytes; }

#if defined(__aarch64__)
/// The first or the second word of the CPU's features, with the bits that Linux gives them.
static inline uint32_t capabilities(int word) {
  static const struct {
    const char* name;
    int word;
    int bit;
  } kFeatures[] = {
      {"hw.optional.arm.FEAT_LSE", 0, 8},      {"hw.optional.arm.FEAT_FP16", 0, 10},
      {"hw.optional.arm.FEAT_RDM", 0, 12},     {"hw.optional.arm.FEAT_SHA3", 0, 17},
      {"hw.optional.arm.FEAT_DotProd", 0, 20}, {"hw.optional.arm.FEAT_I8MM", 1, 13},
      {"hw.optional.arm.FEAT_BF16", 1, 14},
  };
  uint32_t bits = 0;
  for (size_t i = 0; i < sizeof kFeatures / sizeof kFeatures[0]; ++i) {
    if (kFeatures[i].word == word && system_number(kFeatures[i].name)) bits |= 1U << kFeatures[i].bit;
  }
  return bits;
}
#endif
