// The index of a load or store, taken apart into what addressing modes can use.
#pragma once

#include <cstdint>
#include <optional>

#include "tensor/ir/expr.h"

namespace tdsl::codegen {

/// Lane i is at base + offset + i * stride + spread[i]. A part that is null counts as 0.
struct Index {
  ir::Expr base;
  int64_t offset = 0;
  ir::Expr stride;
  /// If this is set, it holds the stride too.
  ir::Expr spread;

  /// The distance between lanes, if it is a constant.
  std::optional<int64_t> step() const {
    if (spread) return std::nullopt;
    return stride ? ir::constant_value(stride) : 0;
  }
};

Index split_index(ir::Expr index);

}  // namespace tdsl::codegen
