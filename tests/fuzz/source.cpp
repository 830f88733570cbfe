// .tdsl text: the parser, the formatter, the checker and the printers.
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/words.h"

void tdsl::testing::read_input(std::string_view bytes) {
  format_source(bytes);
  const Program program = parse_program(bytes);
  // Loading would read any file on the machine, and the readers of arrays have fuzzers of their own.
  if (print_source(program).find("load") == std::string::npos) check_and_print(program);
}

std::string tdsl::testing::mutate_input(const std::string& bytes, Dice& dice) { return mutate_words(bytes, dice); }
