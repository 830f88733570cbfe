// .tdsl text: the parser, the formatter, the checker and the printers.
#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) {
  const std::string path = file_with("program.tdsl", "");
  format_source(bytes, path);
  const Program program = parse_program(bytes, path);
  // Loading would read any file on the machine, and the readers of arrays have fuzzers of their own.
  if (print_source(program).find("load") == std::string::npos) check_and_print(program);
}
