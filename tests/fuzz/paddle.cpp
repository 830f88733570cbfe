// The Paddle importer. An input is a program in either format, then a marker and the parameters if there are any.
#include "tdsl/paddle.h"

#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) {
  constexpr std::string_view kMarker = "<parameters>";
  const size_t cut = bytes.find(kMarker);
  file_with("model.pdiparams", cut == std::string_view::npos ? "" : bytes.substr(cut + kMarker.size()));
  check_and_print(import_paddle(file_with("model.pdmodel", bytes.substr(0, cut))));
}
