// Which of a module's variants this CPU runs.
#include "runtime/module/support.h"
#include "runtime/module/system.h"

#if defined(__x86_64__)
#include <cpuid.h>

static void read_features(uint32_t* present) {
  enum { kHasXgetbv = 1 << 27 };
  uint32_t unused = 0;
  uint32_t last_subleaf = 0;
  __get_cpuid(1, &unused, &unused, &present[kCpuid1Ecx], &unused);
  __get_cpuid_count(7, 0, &last_subleaf, &present[kCpuid7Ebx], &present[kCpuid7Ecx], &present[kCpuid7Edx]);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &present[kCpuid71Eax], &unused, &unused, &present[kCpuid71Edx]);
  __get_cpuid(0x80000001, &unused, &unused, &present[kCpuidExtendedEcx], &unused);
  if (present[kCpuid1Ecx] & kHasXgetbv) __asm__ volatile("xgetbv" : "=a"(present[kXcr0]), "=d"(unused) : "c"(0));
}

#else

static void read_features(uint32_t* present) {
  present[kHwcap] = capabilities(kHwcap);
  present[kHwcap2] = capabilities(kHwcap2);
}

#endif

/// Whether the CPU has AMX, and the system lets this process use it.
static bool claim_matrix_unit(const uint32_t* present) {
#if defined(__x86_64__) && defined(__linux__)
  enum { kArchPrctl = 158, kRequestPermission = 0x1023, kTileData = 18, kAmx = 1 << 22 | 1 << 24 | 1 << 25 };
  return (present[kCpuid7Edx] & kAmx) == kAmx && (present[kXcr0] & 1 << kTileData) &&
         system_call(kArchPrctl, kRequestPermission, kTileData, 0, 0, 0) == 0;
#else
  (void)present;
  return false;
#endif
}

static bool can_run(const struct tdsl_cpu_variant* variant, const uint32_t* present) {
  for (int word = 0; word < kFeatureWords; ++word) {
    if (variant->required[word] & ~present[word]) return false;
  }
  return !variant->uses_matrix_unit || claim_matrix_unit(present);
}

static bool are_equal(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

static int32_t choose(const struct tdsl_cpu_variant* variants, int32_t count) {
  uint32_t present[kFeatureWords] = {0};
  read_features(present);
  char room[kSettingBytes];
  const char* forced = count > 1 ? setting("TDSL_VARIANT", room) : NULL;
  int32_t failure = kNoSuchVariant;
  for (int32_t i = 0; i < count; ++i) {
    if (forced && *forced != '\0' && !are_equal(forced, variants[i].name)) continue;
    if (can_run(&variants[i], present)) return i;
    failure = kNoVariantRuns;
  }
  return failure;
}

int32_t tdsl_variant_choose(const struct tdsl_cpu_variant* variants, int32_t count) {
  // Asking costs microseconds in a virtual machine.
  static atomic_int known = kNoVariantRuns;
  int32_t chosen = atomic_load_explicit(&known, memory_order_acquire);
  if (chosen < 0) atomic_store_explicit(&known, chosen = choose(variants, count), memory_order_release);
  return chosen;
}
