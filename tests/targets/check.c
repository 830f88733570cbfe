// Runs the network, with no C library, and leaves with 0 if its scores are right. The test writes example.h.
#include "example.h"
#include "network.h"
#include "start.h"

enum { kScores = sizeof kExpected / sizeof(float) };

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
#ifdef WITH_WEIGHTS
  if (tdsl_network_run(&inputs, &outputs) != TDSL_NETWORK_NO_WEIGHTS) return kWrong;
  if (tdsl_network_set_weights(kWeights, sizeof kWeights - 1) != TDSL_NETWORK_WEIGHTS_INVALID) return kWrong;
  if (tdsl_network_set_weights(kWeights, sizeof kWeights) != TDSL_NETWORK_OK) return kWrong;
#endif
  int status = tdsl_network_run(&inputs, &outputs);
  if (status == 0) status = compare(first);
  outputs.scores = second;
  if (status == 0) status = tdsl_network_run_with(&inputs, &outputs, workspace, sizeof workspace);
  return status == 0 ? compare(second) : status;
}
