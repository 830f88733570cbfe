// Arguments that overlap by one element are refused, and those that touch are not.
#include "layers.h"
#include "sizes.h"
#include "support.h"

enum { kX = 64 * 96, kW = 96 * 96 };

static void fixed_sizes(void) {
  static double memory[(3 * kX + kW) / 2 + TDSL_LAYERS_WORKSPACE_SIZE / 8];
  float* x = (float*)memory + kX;
  float* w = x + kX;
  struct tdsl_layers_inputs inputs = {x, w};
  const struct {
    float* y;
    int32_t status;
  } cases[] = {{x - kX, 0},
               {x - kX + 1, TDSL_LAYERS_OVERLAP},
               {x, TDSL_LAYERS_OVERLAP},
               {w + kW - 1, TDSL_LAYERS_OVERLAP},
               {w + kW, 0}};
  for (int i = 0; i < 5; ++i)
    CHECK(tdsl_layers_run(&inputs, &(struct tdsl_layers_outputs){cases[i].y}) == cases[i].status);

  struct tdsl_layers_outputs outputs = {x - kX};
  CHECK(tdsl_layers_run_with(&inputs, &outputs, w + kW, TDSL_LAYERS_WORKSPACE_SIZE) == 0);
  CHECK(tdsl_layers_run_with(&inputs, &outputs, w + kW - 2, TDSL_LAYERS_WORKSPACE_SIZE) == TDSL_LAYERS_OVERLAP);
  inputs.x = w;
  CHECK(tdsl_layers_run(&inputs, &outputs) == 0);
}

static void open_sizes(void) {
  float values[12] = {1, 2};
  struct tdsl_sizes_outer_inputs inputs = {.a = values, .b = values, .M = 2, .N = 2};
  struct tdsl_sizes_outer_outputs outputs = {.table = values + 2, .total = values + 5};
  CHECK(strstr(tdsl_sizes_message(tdsl_sizes_outer_run(&inputs, &outputs)), "overlaps") != NULL);
  outputs.total = values + 6;
  CHECK(tdsl_sizes_outer_run(&inputs, &outputs) == 0 && values[6] == 9);
  inputs.M = 0;
  outputs.table = values + 1;
  CHECK(tdsl_sizes_outer_run(&inputs, &outputs) == 0);

  int64_t where[3] = {0};
  struct tdsl_sizes_found_inputs found = {(const float*)(where + 2), 2};
  struct tdsl_sizes_found_outputs room = {.where = where, .where_capacity = 2};
  CHECK(tdsl_sizes_found_run(&found, &room) == 0);
  room.where_capacity = 3;
  CHECK(tdsl_sizes_found_run(&found, &room) == TDSL_SIZES_OVERLAP);
}

int main(void) {
  fixed_sizes();
  open_sizes();
  return 0;
}
