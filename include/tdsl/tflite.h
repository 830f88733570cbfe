// Reading TFLite models.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tdsl/program.h"

namespace tdsl {

/// The model as a program with one def, `main`, whose parameters and outputs have the model's names and order. Its
/// variable tensors follow the inputs, as states. `fetch` names tensors that become the outputs instead.
/// Throws `Error` for a damaged file, and for operators that are not supported, which are all listed at once.
Program import_tflite(const std::string& path, const std::vector<std::string>& fetch = {});
Program import_tflite_bytes(std::string_view bytes, const std::vector<std::string>& fetch = {});

}  // namespace tdsl
