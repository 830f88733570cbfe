// Linux and Android. System calls are made directly, so that a module with one thread needs no C library at all.
#pragma once

enum { kSetMask = 2, kMonotonic = 1, kAnonymous = 0x20 };
#include "runtime/module/systems/posix.h"

#if defined(__x86_64__)
enum { kRead = 0, kClose = 3, kMmap = 9, kMunmap = 11, kYield = 24, kMadvise = 28, kGetPid = 39 };
enum { kFutex = 202, kGetAffinity = 204, kOpenAt = 257, kSeek = 8, kSleep = 35 };
#elif defined(__arm__)
enum { kRead = 3, kClose = 6, kMmap = 192, kMunmap = 91, kYield = 158, kMadvise = 220, kGetPid = 20 };
enum { kFutex = 240, kGetAffinity = 242, kOpenAt = 322, kSeek = 19, kSleep = 162 };
#else
enum { kRead = 63, kClose = 57, kMmap = 222, kMunmap = 215, kYield = 124, kMadvise = 233, kGetPid = 172 };
enum { kFutex = 98, kGetAffinity = 123, kOpenAt = 56, kSeek = 62, kSleep = 101 };
#endif

/// A small negative result is an error's number.
static inline long system_call(long number, long a, long b, long c, long d, long e) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = a;
  register long x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d;
  register long x4 __asm__("x4") = e;
  register long x5 __asm__("x5") = 0;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#elif defined(__riscv)
  register long a7 __asm__("a7") = number;
  register long a0 __asm__("a0") = a;
  register long a1 __asm__("a1") = b;
  register long a2 __asm__("a2") = c;
  register long a3 __asm__("a3") = d;
  register long a4 __asm__("a4") = e;
  register long a5 __asm__("a5") = 0;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5) : "memory");
  return a0;
#else
  register long r7 __asm__("r7") = number;
  register long r0 __asm__("r0") = a;
  register long r1 __asm__("r1") = b;
  register long r2 __asm__("r2") = c;
  register long r3 __asm__("r3") = d;
  register long r4 __asm__("r4") = e;
  register long r5 __asm__("r5") = 0;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
  return r0;
#endif
}

__attribute__((weak)) extern char** environ;
__attribute__((weak)) unsigned long getauxval(unsigned long key);

static inline const char* setting(const char* name, char* room) {
  (void)room;
  for (char** entry = &environ ? environ : NULL; entry && *entry; ++entry) {
    size_t same = 0;
    while (name[same] != '\0' && name[same] == (*entry)[same]) ++same;
    if (name[same] == '\0' && (*entry)[same] == '=') return *entry + same + 1;
  }
  return NULL;
}

struct Thread {
  unsigned long handle;
};

static inline bool start_thread(Thread* thread, void* (*work)(void*), void* argument, size_t stack_bytes) {
  return start_pthread(&thread->handle, work, argument, stack_bytes);
}

static inline void join_thread(Thread* thread) { pthread_join(thread->handle, NULL); }

static inline void sleep_on(Thread* thread, atomic_int* word) {
  enum { kWaitPrivately = 128 };
  (void)thread;
  system_call(kFutex, (long)word, kWaitPrivately, 1, 0, 0);
}

static inline void rouse(Thread* thread, atomic_int* word) {
  enum { kWakePrivately = 129 };
  (void)thread;
  system_call(kFutex, (long)word, kWakePrivately, 1, 0, 0);
}

static inline void yield_thread(void) { system_call(kYield, 0, 0, 0, 0, 0); }
static inline long process_id(void) { return system_call(kGetPid, 0, 0, 0, 0, 0); }

static inline void pause_briefly(void) {
  const Time time = {0, 50000};
  system_call(kSleep, (long)&time, 0, 0, 0, 0);
}

static inline int64_t allowed_cpus(void) {
  uint8_t mask[1024] = {0};
  const long bytes = system_call(kGetAffinity, 0, sizeof mask, (long)mask, 0, 0);
  int64_t allowed = 0;
  for (long bit = 0; bit < 8 * bytes; ++bit) allowed += (mask[bit / 8] >> (bit % 8)) & 1;
  return allowed;
}

static inline long open_to_read(const char* path) {
  enum { kHere = -100, kNoBlockingCloseOnExec = 0x80800 };
  return system_call(kOpenAt, kHere, (long)path, kNoBlockingCloseOnExec, 0, 0);
}

static inline long seek_to_end(long file) {
  enum { kFromEnd = 2 };
  return system_call(kSeek, file, 0, kFromEnd, 0, 0);
}

static inline void close_file(long file) { system_call(kClose, file, 0, 0, 0, 0); }

static inline void* map_pages(size_t bytes, int protection, int flags, long file) {
  enum { kLastError = 4095 };
  const long start = system_call(kMmap, 0, (long)bytes, protection, flags, file);
  return start < 0 && start >= -kLastError ? NULL : (void*)start;
}

static inline void unmap_memory(void* start, size_t bytes) { system_call(kMunmap, (long)start, (long)bytes, 0, 0, 0); }

static inline void advise_huge_pages(uintptr_t start, size_t bytes) {
  enum { kUseHugePages = 14 };
  system_call(kMadvise, (long)start, (long)bytes, kUseHugePages, 0, 0);
}

#if !defined(__x86_64__)
/// The first or the second word of the CPU's features.
static inline uint32_t capabilities(int word) {
  enum { kFirstKey = 16, kSecondKey = 26 };
  const unsigned long key = word == 0 ? kFirstKey : kSecondKey;
  if (getauxval) return (uint32_t)getauxval(key);
  const long file = open_to_read("/proc/self/auxv");
  if (file < 0) return 0;
  unsigned long pair[2] = {0, 0};
  while (pair[0] != key && system_call(kRead, file, (long)pair, sizeof pair, 0, 0) == sizeof pair) continue;
  close_file(file);
  return pair[0] == key ? (uint32_t)pair[1] : 0;
}
#endif
