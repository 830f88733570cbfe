#include "runtime/module/support.h"
#include "runtime/module/system.h"

typedef struct {
  tdsl_task_fn task;
  void* closure;
  uint64_t mode;
} Errand;

static void run_errand(void* argument, int64_t index) {
  const Errand* errand = argument;
  const uint64_t own = float_mode();
  take_float_mode(errand->mode);
  errand->task(errand->closure, index);
  take_float_mode(own);
}

void tdsl_foreign_for(const struct tdsl_foreign_pool* pool, tdsl_task_fn task, void* closure, int64_t count) {
  Errand errand = {task, closure, float_mode()};
  pool->run(pool->context, run_errand, &errand, count);
}
