#include "runtime/module/support.h"
#include "runtime/module/system.h"

int64_t tdsl_clock_nanoseconds(void) {
  enum { kMonotonic = 1 };
  Time now;
  clock_gettime(kMonotonic, &now);
  return now.seconds * 1000000000 + now.nanoseconds;
}
