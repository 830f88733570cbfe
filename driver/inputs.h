// The arrays that a def is called with.
#pragma once

#include <vector>

#include "driver/read_model.h"
#include "tdsl/function_ref.h"

namespace tdsl::driver {

/// An array from a file, or a scalar from a number. In an archive of several, it is the entry of the same name.
Array read_named(const NamedPath& given);

/// `array` as `type`, where that is what its owner must mean: between floats, between integers that fit, and from
/// NumPy's default `int64` to anything that holds it exactly. `tell` is told so. Else throws `Error` naming `what`.
Array converted(const Array& array, DType type, const std::string& what, FunctionRef<void(std::string_view)> tell);

/// One def of a program, with one array for each parameter.
struct Invocation {
  Unit unit;
  std::vector<Array> arguments;

  const Def& def() const { return unit.defs().front(); }
  /// Of what `Def::evaluate` gives: the outputs, then the states.
  std::vector<std::string> result_names() const;
};

enum class Purpose : uint8_t {
  /// Every input must be given, but a state starts as zeros. A .tdsl program's dimensions stay open, as they are in its
  /// library.
  Run,
  /// An input that is left out is random floats, or zero integers.
  Bench,
};

/// Reads the program and the inputs, and checks each against the other.
Invocation prepare_invocation(Request request, Purpose purpose);

}  // namespace tdsl::driver
