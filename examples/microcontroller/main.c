// Prints the truth table that the network computes, through the debugger or the emulator.
#include "xor_net.h"

enum { kWrite = 0x04, kExit = 0x18, kSuccess = 0x20026, kFailure = 0x20023 };

static void ask_host(int number, uintptr_t argument) {
  register int request __asm__("r0") = number;
  register uintptr_t given __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(request) : "r"(given) : "memory");
}

static void print_digit(int digit, const char* after) {
  const char text[] = {(char)('0' + digit), 0};
  ask_host(kWrite, (uintptr_t)text);
  ask_host(kWrite, (uintptr_t)after);
}

static int print_table(void) {
  for (int row = 0; row < 4; ++row) {
    const float x[] = {row / 2, row % 2};
    float y;
    struct tdsl_xor_net_inputs inputs = {.x = x};
    struct tdsl_xor_net_outputs outputs = {.y = &y};
    if (tdsl_xor_net_run(&inputs, &outputs) != TDSL_XOR_NET_OK) return kFailure;
    print_digit(row / 2, " xor ");
    print_digit(row % 2, " = ");
    print_digit((int)y, "\n");
  }
  return kSuccess;
}

void reset(void) {
#ifdef __ARM_FP
  // Turns the floating-point unit on.
  *(volatile uint32_t*)0xe000ed88 |= 0xf << 20;
  __asm__ volatile("dsb\nisb" : : : "memory");
#endif
  ask_host(kExit, print_table());
}

extern char stack_top[];
__attribute__((used, section(".vectors"))) static const void* const kVectors[] = {stack_top, reset};
