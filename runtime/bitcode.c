#include "runtime/bitcode.h"

static const unsigned char kX86[] = {
#include "x86_64.inc"
};
const struct tdsl_bitcode tdsl_bitcode_x86_64 = {kX86, sizeof kX86};

static const unsigned char kAArch64[] = {
#include "aarch64.inc"
};
const struct tdsl_bitcode tdsl_bitcode_aarch64 = {kAArch64, sizeof kAArch64};

static const unsigned char kRiscV[] = {
#include "riscv64.inc"
};
const struct tdsl_bitcode tdsl_bitcode_riscv64 = {kRiscV, sizeof kRiscV};
