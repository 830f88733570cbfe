// How a module's code comes by its weights.
#pragma once

#include "tensor/codegen/interface/interface.h"
#include "tensor/codegen/weights.h"

namespace tdsl::codegen {

/// Any of the names of functions may be empty.
struct WeightsAccess {
  /// What to define in place of the lowered module's functions.
  std::vector<ir::Function> functions;
  /// Stands for the store, if the library holds it and an interface function uses it.
  ir::Expr store = {};
  /// To run as the library is loaded and unloaded.
  std::string at_start = {};
  std::string at_end = {};
  /// See `tdsl_weights_file`.
  std::string load = {};
  std::string set = {};
};

/// With a weights file, adds `_load_weights` and `_set_weights`, and has each def read the weights that they gave.
WeightsAccess add_weights_access(const Lowered& lowered, const Machine& machine, const Weights& weights,
                                 Interface& interface);

}  // namespace tdsl::codegen
