// The Paddle importer. An input is a program in either format, then a marker and the parameters if there are any.
#include "tdsl/paddle.h"

#include <algorithm>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/words.h"

constexpr std::string_view kMarker = "<parameters>";

void tdsl::testing::read_input(std::string_view bytes) {
  const size_t cut = bytes.find(kMarker);
  file_with("model.pdiparams", cut == std::string_view::npos ? "" : bytes.substr(cut + kMarker.size()));
  check_imported(import_paddle(file_with("model.pdmodel", bytes.substr(0, cut))));
}

std::string tdsl::testing::mutate_input(const std::string& bytes, Dice& dice) {
  const size_t cut = std::min(bytes.find(kMarker), bytes.size());
  const std::string program = bytes.substr(0, cut);
  if (cut < bytes.size() && dice.one_in(2)) return program + mutate_bytes(bytes.substr(cut));
  return (program.starts_with('{') ? mutate_words(program, dice) : mutate_message(program, dice)) + bytes.substr(cut);
}
