// runtime/module as LLVM bitcode, for Linux on each architecture.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tdsl_bitcode {
  const unsigned char* bytes;
  size_t size;
};

extern const struct tdsl_bitcode tdsl_bitcode_x86_64;
extern const struct tdsl_bitcode tdsl_bitcode_aarch64;
extern const struct tdsl_bitcode tdsl_bitcode_riscv64;

#ifdef __cplusplus
}
#endif
