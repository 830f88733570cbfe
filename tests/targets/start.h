// Starts `check` on each target, and leaves with its result.
#pragma once

#include <stdint.h>

enum { kWrong = 100 };
int check(void);

#if defined(__linux__) || defined(__APPLE__)

int main(void) { return check(); }

#elif defined(_WIN32)

// NOLINTBEGIN: what a C library would bring.
__declspec(dllimport) void ExitProcess(unsigned status);
int _fltused;
// NOLINTEND

void start(void) { ExitProcess(check()); }

#elif defined(__arm__)

static void leave(int status) {
  enum { kExit = 0x20, kApplicationExit = 0x20026 };
  const int arguments[] = {kApplicationExit, status};
  register int request __asm__("r0") = kExit;
  register const int* block __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : : "r"(request), "r"(block) : "memory");
}

static void fault(void) { leave(kWrong - 1); }

void reset(void) {
  // Turns the floating-point unit on.
  *(volatile uint32_t*)0xe000ed88 |= 0xf << 20;
  __asm__ volatile("dsb\nisb" : : : "memory");
  leave(check());
}

extern char stack_top[];
__attribute__((used, section(".vectors"))) static const void* const kVectors[] = {stack_top, reset, fault, fault};

#endif
