// The tensor library: all that a generator includes. For .tdsl text and importers see <tdsl/program.h>.
#pragma once

#include <cstdio>

#include "tdsl/compute.h"
#include "tdsl/def.h"
#include "tdsl/lower.h"
#include "tdsl/module.h"
#include "tdsl/ops.h"

namespace tdsl {

/// The language's `shape(x)`.
inline Value shape_of(Value value) { return value.shape(); }

/// The language's `const name: type[shape] = load(path, name)`.
inline Value weight(std::string_view path, std::string_view name, DType type, Value shape) {
  return let(name, annotate(name, load(path, name), type, shape));
}

/// Prints the error to standard error, and gives the exit status for bad input.
inline int report(const Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  for (const std::string& line : error.help) std::fprintf(stderr, "  = help: %s\n", line.c_str());
  return 1;
}

}  // namespace tdsl
