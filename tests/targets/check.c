// Runs the network, with no C library, and leaves with 0 if its scores are right. The test writes example.h.
#include "example.h"
#include "network.h"

enum { kScores = sizeof kExpected / sizeof(float), kWrong = 100 };

static int compare(const float* scores) {
  for (int i = 0; i < kScores; ++i) {
    const float error = scores[i] - kExpected[i];
    if (!(error < 1e-4F && error > -1e-4F)) return kWrong + i;
  }
  return 0;
}

int check(void) {
  static _Alignas(64) char workspace[TDSL_NETWORK_WORKSPACE_SIZE];
  static float first[kScores];
  static float second[kScores];
  struct tdsl_network_inputs inputs = {kImage};
  struct tdsl_network_outputs outputs = {first};
  int status = tdsl_network_run(&inputs, &outputs);
  if (status == 0) status = compare(first);
  outputs.scores = second;
  if (status == 0) status = tdsl_network_run_with(&inputs, &outputs, workspace, sizeof workspace);
  return status == 0 ? compare(second) : status;
}

#if defined(__linux__)

int main(void) { return check(); }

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
