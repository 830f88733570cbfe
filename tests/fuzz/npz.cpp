// .npz files.
#include "tensor/array/formats.h"
#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) {
  if (!formats::is_zip(bytes)) return;
  const FileBytes file(file_with("arrays", bytes));
  for (const auto& [name, read] : formats::index_npz(file)) touch(read());
}
