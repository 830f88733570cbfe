// Runs a quantised network, with no C library, and gives 0 if every byte is right. The test writes example.h.
#include "example.h"
#include "network.h"
#include "start.h"

int check(void) {
  static Output result[sizeof kExpected];
  struct tdsl_network_inputs inputs = {kInput};
  struct tdsl_network_outputs outputs = {result};
  const int status = tdsl_network_run(&inputs, &outputs);
  for (unsigned i = 0; status == 0 && i < sizeof kExpected; ++i) {
    if (result[i] != kExpected[i]) return kWrong;
  }
  return status;
}
