// What can be quantised in a def. It is found in the index expressions, so a user's own notation counts as an operator
// does.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "driver/quantize/editing.h"
#include "tdsl/trace.h"
#include "tensor/ir/graph.h"

namespace tdsl::driver::quantization {

/// One stored array of floats, and the sums of products or the look-ups that read it.
struct Layer {
  /// The statements that read it.
  std::vector<std::string> names;
  /// Its key among the program's weights.
  std::string key;
  Array weights;
  /// The axis along which results are independent, which gets a scale for each place.
  std::optional<int> channel_axis;
  /// The longest axis that a sum runs along. A table that is only looked up has none.
  std::optional<int> summed_axis;
  /// Positions among the activations.
  std::vector<size_t> inputs;
  bool is_kept = false;
};

/// A tensor that a layer multiplies by its weights, or one that is pooled or joined into such a tensor.
struct Activation {
  ir::Tensor tensor;
  /// The activation whose range it shares; itself, if a layer reads it.
  size_t leader;
  /// Every statement reads it quantised, so that it is stored only as bytes. Else only its `readers` do.
  bool is_shared = false;
  /// Statements, by their values.
  std::set<const Expr*> readers;
};

/// It points into the program, which must be `self_contained`.
class Network {
 public:
  /// A layer is kept in float if a pattern in `kept` matches its weights' key or one of its names. Throws for a pattern
  /// that matches none.
  Network(const Program& program, size_t def, const std::vector<std::string>& kept);

  const Def& def() const;
  /// The tensor that an expression stands for, if that is always the same one.
  ir::Tensor tensor_of(const Expr& expr) const;
  /// The layer whose weights an expression stands for.
  std::optional<size_t> layer_at(const Expr& expr) const;
  /// The activation that `part` stands for, if the statement with the value `step` is to read that quantised.
  std::optional<size_t> activation_at(const Expr& step, const Expr& part) const;

  const Program& program;
  const size_t def_position;
  std::vector<Layer> layers;
  std::vector<Activation> activations;

 private:
  friend class Survey;

  Trace trace_;
  std::unordered_map<ir::Tensor, size_t> layer_of_;
  std::unordered_map<ir::Tensor, size_t> activation_of_;
  /// The statements of layers that are kept.
  std::set<const Expr*> in_float_;
};

/// Whether a part of a statement could be given a statement of its own just before it.
bool may_hoist_from(const Expr& whole);

}  // namespace tdsl::driver::quantization
