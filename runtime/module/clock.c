#include "runtime/module/support.h"
#include "runtime/module/system.h"

int64_t tdsl_clock_nanoseconds(void) { return monotonic_nanoseconds(); }
