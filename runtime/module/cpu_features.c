#include <stdatomic.h>
#include <stdbool.h>

#include "runtime/module/support.h"
#include "runtime/module/system.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_all(const uint32_t* required) {
  enum { kHasXgetbv = 1 << 27 };
  uint32_t present[kFeatureWords] = {0};
  uint32_t unused = 0;
  uint32_t last_subleaf = 0;
  __get_cpuid(1, &unused, &unused, &present[kCpuid1Ecx], &unused);
  __get_cpuid_count(7, 0, &last_subleaf, &present[kCpuid7Ebx], &present[kCpuid7Ecx], &present[kCpuid7Edx]);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &present[kCpuid71Eax], &unused, &unused, &present[kCpuid71Edx]);
  __get_cpuid(0x80000001, &unused, &unused, &present[kCpuidExtendedEcx], &unused);
  if (present[kCpuid1Ecx] & kHasXgetbv) __asm__ volatile("xgetbv" : "=a"(present[kXcr0]), "=d"(unused) : "c"(0));

  for (int word = 0; word < kFeatureWords; ++word) {
    if (required[word] & ~present[word]) return false;
  }
  return true;
}

int32_t tdsl_claim_matrix_unit(void) {
  enum { kArchPrctl = 158, kRequestPermission = 0x1023, kTileData = 18 };
  static const uint32_t kRequired[kFeatureWords] = {
      [kCpuid7Edx] = 1 << 22 | 1 << 24 | 1 << 25, [kXcr0] = 1 << kTileData};
  static atomic_int claimed;
  if (atomic_load_explicit(&claimed, memory_order_acquire)) return true;
  if (!has_all(kRequired) || system_call(kArchPrctl, kRequestPermission, kTileData, 0, 0, 0) != 0) return false;
  atomic_store_explicit(&claimed, 1, memory_order_release);
  return true;
}

#else

static bool has_all(const uint32_t* required) {
  enum { kHwcapKey = 16, kHwcap2Key = 26 };
  if (!getauxval) return true;  // Without a C library there is nobody to ask.
  return !(required[kHwcap] & ~getauxval(kHwcapKey)) && !(required[kHwcap2] & ~getauxval(kHwcap2Key));
}

#endif

int32_t tdsl_cpu_has(const uint32_t* required) {
  // Asking costs microseconds in a virtual machine.
  static atomic_int confirmed;
  if (atomic_load_explicit(&confirmed, memory_order_relaxed)) return true;
  if (!has_all(required)) return false;
  atomic_store_explicit(&confirmed, 1, memory_order_relaxed);
  return true;
}
