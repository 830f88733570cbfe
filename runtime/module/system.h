// 64-bit Linux, without its headers: the runtime is compiled for targets whose C library is not installed. System
// calls are made directly, so that a module with one thread needs no C library at all.
#pragma once

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
enum { kRead = 0, kClose = 3, kMmap = 9, kMunmap = 11, kYield = 24, kMadvise = 28, kGetPid = 39 };
enum { kFutex = 202, kGetAffinity = 204, kOpenAt = 257, kSeek = 8, kSleep = 35 };
#else
enum { kRead = 63, kClose = 57, kMmap = 222, kMunmap = 215, kYield = 124, kMadvise = 233, kGetPid = 172 };
enum { kFutex = 98, kGetAffinity = 123, kOpenAt = 56, kSeek = 62, kSleep = 101 };
#endif

/// A negative result is an error's number.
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
#error "the runtime supports x86-64, AArch64 and RISC-V 64"
#endif
}

/// Tells the core that this thread is spinning.
static inline void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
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
#else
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
#else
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

// The C library. Its opaque types have room here for those of glibc and musl.

typedef unsigned long Thread;
typedef struct {
  long room[16];
} Opaque;
typedef struct {
  long seconds;
  long nanoseconds;
} Time;

int pthread_create(Thread* thread, const Opaque* attributes, void* (*start)(void*), void* argument);
int pthread_join(Thread thread, void** result);
int pthread_attr_init(Opaque* attributes);
int pthread_attr_setstacksize(Opaque* attributes, size_t bytes);
int pthread_attr_destroy(Opaque* attributes);
int pthread_sigmask(int how, const Opaque* signals, Opaque* old);
int sigfillset(Opaque* signals);
int clock_gettime(int clock, Time* time);
char* getenv(const char* name);
__attribute__((weak)) unsigned long getauxval(unsigned long key);
