// .npy files.
#include "tensor/array/formats.h"
#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) {
  if (formats::is_npy(bytes)) touch(formats::parse_npy(bytes));
}
