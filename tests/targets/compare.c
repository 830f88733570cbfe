// Runs a quantised network, with no C library, and gives 0 if every element is right. The test writes example.h.
#include "example.h"
#include "network.h"
#include "start.h"

int check(void) {
  enum { kCount = sizeof kExpected / sizeof(Output) };
  static Output result[kCount];
  struct tdsl_network_inputs inputs = {kInput};
  struct tdsl_network_outputs outputs = {result};
  const int status = tdsl_network_run(&inputs, &outputs);
  for (unsigned i = 0; status == 0 && i < kCount; ++i) {
    if (result[i] != kExpected[i]) return kWrong;
  }
  return status;
}
