// Reading ONNX models.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tdsl/program.h"

namespace tdsl {

struct OnnxOptions {
  /// The module's name; by default the file's stem.
  std::string module;
  /// Tensors of the graph that become the outputs, in place of the model's own. What they do not need is dropped,
  /// inputs and unsupported operators included.
  std::vector<std::string> fetch;
  /// Values for open dimensions, by the model's names. One without a name is `<input>_<axis>`.
  std::vector<std::pair<std::string, int64_t>> dimensions;
  /// Shapes of inputs. They fix the open dimensions in them, and must agree with the sizes that the model declares.
  /// -1 leaves an extent as it is.
  std::vector<std::pair<std::string, std::vector<int64_t>>> shapes;
  /// Inputs that the caller gives. One that has an initialiser is otherwise a constant.
  std::vector<std::string> given;
  /// The states that `specialize` will be asked for. Attention then updates such a cache, and does not rebuild it.
  std::vector<std::pair<std::string, std::string>> states;
};

/// The model as a program with one def, `main`, whose parameters and outputs have the model's names and order.
/// Throws `Error` for a damaged file, for operators that are not supported (all are listed at once), and for a node
/// that cannot be compiled, which it names. External data must lie in the model's folder. docs/onnx.md has the details.
Program import_onnx(const std::string& path, const OnnxOptions& options = {});

/// The same for a serialised model in memory, which may not use external data.
Program import_onnx_bytes(std::string_view bytes, const OnnxOptions& options = {});

}  // namespace tdsl
