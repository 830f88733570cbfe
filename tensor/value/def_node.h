// What a `Def` holds.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "tdsl/def.h"
#include "tensor/ir/graph.h"

namespace tdsl {

class Schedule;

struct DefNode {
  std::string name;
  std::vector<Value> parameters;
  std::vector<Output> outputs;

  /// The inputs among the parameters, and for each output its tensor, as the program defined them.
  ir::Tensors inputs;
  ir::Tensors results;
  /// Every open dimension, in order of first mention.
  ir::Exprs dimensions;

  /// Null until a directive is given.
  Schedule* schedule = nullptr;
};

struct ir::Instance {
  const DefNode* callee;
  /// The callee's tensors by name, as they stand in the caller.
  std::unordered_map<std::string, ir::Tensor> tensors;
};

}  // namespace tdsl
