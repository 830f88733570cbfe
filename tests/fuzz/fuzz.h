// What the fuzzers share. Each defines `read_input`, which may throw `Error` and must do nothing worse.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "tdsl/program.h"
#include "tensor/array/file.h"
#include "tests/support/scratch.h"

namespace tdsl::testing {

void read_input(std::string_view bytes);

/// The path of a file that now holds `bytes`, in a folder of this process.
inline std::string file_with(const std::string& name, std::string_view bytes) {
  static const Scratch scratch;
  write_file(scratch / name, {bytes});
  return scratch / name;
}

/// Reads both ends of an array, where a wrong size would show.
inline void touch(const Array& array) {
  if (array.size() == 0) return;
  [[maybe_unused]] const volatile double ends = array.as_double(0) + array.as_double(array.size() - 1);
}

/// A program that elaborates must also print.
inline void check_and_print(const Program& program) {
  elaborate(program);
  try {
    print_source(program);
    print_cpp(program, {});
  } catch (const Error& error) {
    throw std::logic_error("a checked program does not print: " + error.message);
  }
}

/// What an importer gives must also read back as text.
inline void check_imported(const Program& program) {
  check_and_print(program);
  try {
    parse_program(print_source(program));
  } catch (const Error& error) {
    throw std::logic_error("an imported program does not parse: " + error.message);
  }
}

}  // namespace tdsl::testing

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's entry, once in each program.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  const tdsl::Context context;
  tdsl::testing::read_input({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const tdsl::Error&) {
  return 0;
}
