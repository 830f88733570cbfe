#include "runtime/text/bitcode.h"

static const unsigned char kNarrow[] = {
#include "text32.inc"
};

static const unsigned char kWide[] = {
#include "text64.inc"
};

const unsigned char* tdsl_text_bitcode(int pointer_bytes, size_t* size) {
  *size = pointer_bytes == 4 ? sizeof kNarrow : sizeof kWide;
  return pointer_bytes == 4 ? kNarrow : kWide;
}
