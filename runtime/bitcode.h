// runtime/module as LLVM bitcode for each architecture and system, and the text of runtime/browser.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tdsl_embedded {
  const char* name;
  const unsigned char* bytes;
  size_t size;
};

/// "<architecture>_<system>", as in runtime/CMakeLists.txt, or "javascript". Null for any other name.
const struct tdsl_embedded* tdsl_embedded_named(const char* name);

#ifdef __cplusplus
}
#endif
