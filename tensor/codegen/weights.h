// A module's one store of constants, which goes round LLVM and not through it.
#pragma once

#include <string>
#include <unordered_map>

#include "tdsl/array.h"
#include "tdsl/lower.h"
#include "tensor/codegen/weights_file.h"
#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// A store of this size is aligned for huge pages, and asks for them.
inline constexpr int64_t kLargeStore = int64_t{32} << 20;

struct Weights {
  /// The constants end to end, each aligned to 64 bytes. With `Options::weights_file`, the whole of that file.
  Array store;
  Offsets offsets;
  /// The small constants that are not in the store, so that LLVM may fold loads from them.
  std::unordered_map<ir::Expr, Array> visible;
  /// Only for a weights file.
  WeightsHeader header = {};
  std::string layout;
};

/// Evaluates the module's constants one at a time, and holds no more than a few in memory.
Weights store_weights(const Lowered& lowered, const Machine& machine);

}  // namespace tdsl::codegen
