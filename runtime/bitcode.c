#include "runtime/bitcode.h"

#include <string.h>

static const unsigned char kX8664Linux[] = {
#include "x86_64_linux.inc"
};
static const unsigned char kAarch64Linux[] = {
#include "aarch64_linux.inc"
};
static const unsigned char kRiscv64Linux[] = {
#include "riscv64_linux.inc"
};
static const unsigned char kArmLinux[] = {
#include "arm_linux.inc"
};
static const unsigned char kX8664Windows[] = {
#include "x86_64_windows.inc"
};
static const unsigned char kX8664Apple[] = {
#include "x86_64_apple.inc"
};
static const unsigned char kAarch64Apple[] = {
#include "aarch64_apple.inc"
};
static const unsigned char kWasm32Browser[] = {
#include "wasm32_browser.inc"
};
static const unsigned char kJavascript[] = {
#include "javascript.inc"
};

static const struct tdsl_embedded kFiles[] = {
    {"x86_64_linux", kX8664Linux, sizeof kX8664Linux},       {"aarch64_linux", kAarch64Linux, sizeof kAarch64Linux},
    {"riscv64_linux", kRiscv64Linux, sizeof kRiscv64Linux},  {"arm_linux", kArmLinux, sizeof kArmLinux},
    {"x86_64_windows", kX8664Windows, sizeof kX8664Windows}, {"x86_64_apple", kX8664Apple, sizeof kX8664Apple},
    {"aarch64_apple", kAarch64Apple, sizeof kAarch64Apple},  {"wasm32_browser", kWasm32Browser, sizeof kWasm32Browser},
    {"javascript", kJavascript, sizeof kJavascript},
};

const struct tdsl_embedded* tdsl_embedded_named(const char* name) {
  for (size_t i = 0; i < sizeof kFiles / sizeof kFiles[0]; ++i) {
    if (strcmp(kFiles[i].name, name) == 0) return &kFiles[i];
  }
  return NULL;
}
