// Open dimensions, a check that fails at run time, and an output that data sizes.
#include "sizes.h"

#include "support.h"

static const float kValues[] = {1, 0, 3, 4};

static void open_dimensions(void) {
  struct tdsl_sizes_outer_inputs inputs = {.a = kValues, .b = kValues + 2, .M = 3, .N = 2};
  struct tdsl_sizes_outer_shapes shapes;
  size_t bytes = 0;
  CHECK(tdsl_sizes_outer_output_shapes(&inputs, &shapes) == 0 && shapes.table[0] == 3 && shapes.table[1] == 2);
  CHECK(tdsl_sizes_outer_workspace_size(&inputs, &bytes) == 0);

  float table[3][2];
  float total = 0;
  void* workspace = malloc(bytes);
  struct tdsl_sizes_outer_outputs outputs = {table[0], &total};
  CHECK(tdsl_sizes_outer_run_with(&inputs, &outputs, workspace, bytes) == 0 && table[2][1] == 12 && total == 28);
  free(workspace);

  inputs.M = 0;
  inputs.a = outputs.table = NULL;
  CHECK(tdsl_sizes_outer_run(&inputs, &outputs) == 0 && total == 0);
  inputs.M = -1;
  CHECK(tdsl_sizes_outer_run(&inputs, &outputs) == TDSL_SIZES_BAD_DIMENSION);
  inputs.M = inputs.N = INT64_C(1) << 40;
  CHECK(tdsl_sizes_outer_output_shapes(&inputs, &shapes) == TDSL_SIZES_BAD_DIMENSION);
}

static void failing_check(void) {
  int64_t at = 3;
  float y = 0;
  struct tdsl_sizes_pick_inputs inputs = {kValues, &at, 4};
  struct tdsl_sizes_pick_outputs outputs = {&y};
  CHECK(tdsl_sizes_pick_run(&inputs, &outputs) == 0 && y == 4);
  at = 4;
  CHECK(strstr(tdsl_sizes_message(tdsl_sizes_pick_run(&inputs, &outputs)), "out of bounds") != NULL);
}

static void sized_by_data(void) {
  int64_t where[4] = {-1, -1, -1, -1};
  struct tdsl_sizes_found_inputs inputs = {kValues, 4};
  struct tdsl_sizes_found_outputs outputs = {.where = where, .where_capacity = 2};
  CHECK(tdsl_sizes_found_run(&inputs, &outputs) == TDSL_SIZES_OUTPUT_TOO_SMALL && where[2] == -1);
  outputs.where_capacity = outputs.where_shape[0] * outputs.where_shape[1];
  CHECK(outputs.where_capacity == 3 && tdsl_sizes_found_run(&inputs, &outputs) == 0);
  CHECK(where[0] == 0 && where[1] == 2 && where[2] == 3 && where[3] == -1);
}

// The work, which here would read out of bounds, is not begun.
static void room_is_checked_first(void) {
  struct tdsl_sizes_centred_inputs inputs = {.x = kValues, .N = 4};
  const int64_t n = 9;
  inputs.n = &n;
  float y[9];
  struct tdsl_sizes_centred_outputs outputs = {.y = y, .y_capacity = 8};
  CHECK(tdsl_sizes_centred_run(&inputs, &outputs) == TDSL_SIZES_OUTPUT_TOO_SMALL && outputs.y_shape[0] == n);
  outputs.y_capacity = n;
  CHECK(tdsl_sizes_centred_run(&inputs, &outputs) >= 64);
}

int main(void) {
  open_dimensions();
  failing_check();
  sized_by_data();
  room_is_checked_first();
  return 0;
}
