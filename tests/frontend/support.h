// Short ways to run a program's text.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "tdsl/program.h"
#include "tests/support/arrays.h"

namespace tdsl::testing {

/// The rendered mistakes of a program, or "" if it has none.
inline std::string mistakes(const std::string& text) {
  const Context context;
  try {
    elaborate(parse_program(text, "p.tdsl"));
    return "";
  } catch (const ProgramError& error) {
    return error.render();
  }
}

/// Each mistake as "line:column message", a line each.
inline std::string headlines(const std::string& text) {
  const Context context;
  std::string lines;
  try {
    elaborate(parse_program(text));
  } catch (const ProgramError& error) {
    for (const Diagnostic& each : error.diagnostics) {
      if (!lines.empty()) lines += '\n';
      lines += std::to_string(each.error.line) + ":" + std::to_string(each.error.column) + " " + each.error.message;
    }
  }
  return lines;
}

/// The elements of every output of the last def, one after another.
inline Numbers results(const Program& program, const std::vector<Array>& arguments = {}) {
  const Context context;
  Numbers numbers;
  for (const Array& array : elaborate(program).back().evaluate(arguments)) {
    for (int64_t n = 0; n < array.size(); ++n) numbers.push_back(array.as_double(n));
  }
  return numbers;
}

/// Of a def with no parameters and this body, which binds `y`.
inline Numbers value_of(const std::string& body, const std::string& declarations = "") {
  return results(parse_program(declarations + "\ndef main() -> y {\n" + body + "\n}"));
}

inline std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int n = 0; n < count; ++n) result += text;
  return result;
}

}  // namespace tdsl::testing
