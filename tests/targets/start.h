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

#elif defined(__riscv)

// QEMU runs it as a process of Linux, which serves it only to leave.
void _start(void) {
  enum { kExit = 93 };
  const int result = check();
  register int status __asm__("a0") = result;
  register int request __asm__("a7") = kExit;
  __asm__ volatile("ecall" : : "r"(status), "r"(request));
}

#elif defined(__arm__)

static void ask_host(int number, const void* arguments) {
  register int request __asm__("r0") = number;
  register const void* block __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(request) : "r"(block) : "memory");
}

static void leave(int status) {
  enum { kExit = 0x20, kApplicationExit = 0x20026 };
  const int arguments[] = {kApplicationExit, status};
  ask_host(kExit, arguments);
}

static void fault(void) { leave(kWrong - 1); }

void reset(void) {
#if __ARM_ARCH > 6
  // Turns the floating-point unit on.
  *(volatile uint32_t*)0xe000ed88 |= 0xf << 20;
  __asm__ volatile("dsb\nisb" : : : "memory");
#endif
  leave(check());
}

extern char stack_top[];
__attribute__((used, section(".vectors"))) static const void* const kVectors[] = {stack_top, reset, fault, fault};

#endif
