// What a `Def` holds.
#pragma once

#include <string>
#include <vector>

#include "tdsl/def.h"
#include "tensor/ir/graph.h"

namespace tdsl {

namespace schedule {
class Schedule;
}

struct DefNode {
  std::string name;
  std::vector<Value> parameters;
  std::vector<Output> outputs;
  std::vector<Output> updates;

  /// The inputs among the parameters, and for each update the input that it replaces.
  ir::Tensors inputs;
  ir::Tensors states;
  /// For each output and then each update, its tensor as the program defined it.
  ir::Tensors results;
  /// Every open dimension, in order of first mention.
  ir::Exprs dimensions;

  /// Null until a directive is given.
  schedule::Schedule* schedule = nullptr;
};

/// Marks an operation as a copy, made by a call, of one in a def that has a schedule.
struct ir::Instance {
  const DefNode* callee;
  const Operation* original;
  /// The same for all the copies that one call made.
  uint32_t call;
};

}  // namespace tdsl
