// What is done with the arrays that a def gives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tdsl/array.h"

namespace tdsl::driver {

/// For each name "<name>.npy", where characters other than letters, digits and `_.-` become `_`. If that is taken,
/// "_2", "_3" and so on are added; a name that needs no change always keeps its own.
std::vector<std::string> output_file_names(const std::vector<std::string>& names);

/// "f32[2, 3] = [1, 2, 3, 4, 5, 6]"; of a long array, the first elements, the range and the mean.
std::string summary_of(const Array& array);

/// "the greatest error is 0.5, at [1, 0]: 3, but 3.5 was expected". The arrays have one shape.
std::string greatest_error(const Array& got, const Array& wanted);

/// How `got` differs from `wanted`, if it does. Integers must be equal. A float may be off by `tolerance` times the
/// sum of its own magnitude and the array's mean magnitude.
std::optional<std::string> difference(const Array& got, const Array& wanted, double tolerance);

}  // namespace tdsl::driver
