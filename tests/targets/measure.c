// Runs a model once, and gives 0 if every byte is right. On Cortex-M it prints the bytes of stack that the call took,
// and the timer's ticks for the call and for 2^20 instructions. The test writes example.h.
#include "example.h"
#include "network.h"
#include "start.h"

static Output result[sizeof kExpected / sizeof(Output)];
static struct tdsl_network_inputs inputs;
static struct tdsl_network_outputs outputs;

#if defined(__arm__)

static void print(uint32_t number) {
  enum { kWrite = 4 };
  static char text[10];
  for (int i = 0; i < 8; ++i) text[i] = "0123456789abcdef"[number >> (28 - 4 * i) & 15];
  text[8] = '\n';
  ask_host(kWrite, text);
}

static int run(void) {
  enum {
    kControl,
    kReload,
    kCount,
    kOnCpuClock = 5,
    kMostTicks = 0xffffff,
    kWatchedWords = 4096,
    kUnused = 0x5a5aa5a5
  };
  volatile uint32_t* const timer = (volatile uint32_t*)0xe000e010;
  timer[kReload] = kMostTicks;
  timer[kControl] = kOnCpuClock;
  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= kWatchedWords; ++i) top[-i] = kUnused;

  const uint32_t start = timer[kCount];
  const int status = tdsl_network_run(&inputs, &outputs);
  const uint32_t end = timer[kCount];
  uint32_t steps = 1 << 19;
  __asm__ volatile(".syntax unified\n1: subs %0, #1\nbne 1b" : "+l"(steps) : : "cc");
  const uint32_t last = timer[kCount];

  int words = kWatchedWords;
  while (top[-words] == kUnused) --words;
  print(4 * words);
  print((start - end) & kMostTicks);
  print((end - last) & kMostTicks);
  return status;
}

#else

static int run(void) { return tdsl_network_run(&inputs, &outputs); }

#endif

int check(void) {
  inputs = (struct tdsl_network_inputs){kInput};
  outputs = (struct tdsl_network_outputs){result};
  const int status = run();
  for (unsigned i = 0; status == 0 && i < sizeof result / sizeof(Output); ++i) {
    if (result[i] != kExpected[i]) return kWrong;
  }
  return status;
}
