// This folder as LLVM bitcode, for pointers of 4 and of 8 bytes.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

const unsigned char* tdsl_text_bitcode(int pointer_bytes, size_t* size);

#ifdef __cplusplus
}
#endif
