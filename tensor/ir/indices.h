// Index variables that like loops share. Their arithmetic is then the same nodes, which are stored and simplified once
// however many layers a model has.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "tensor/ir/expr.h"

namespace tdsl::ir {

class SharedIndices {
 public:
  /// The same variable for the same arguments. `position` tells apart those that are in scope together.
  Expr operator()(std::string_view name, Expr first, Expr extent, int depth, size_t position = 0) {
    Expr& index = known_[{first->serial, extent->serial, depth, position, std::string(name)}];
    if (!index) index = index_variable(name, first, extent, depth);
    return index;
  }

 private:
  std::map<std::tuple<uint32_t, uint32_t, int, size_t, std::string>, Expr> known_;
};

}  // namespace tdsl::ir
