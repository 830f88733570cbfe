// The operators of a model's graphs in turn, with control flow and variables.
#pragma once

#include <deque>

#include "frontend/tflite/read.h"

namespace tdsl::tflite {

/// What lasts from call to call. Each becomes a state.
class Variables {
 public:
  explicit Variables(Builder& builder) : builder_(builder) {}

  /// The one with that key. If it is new, it is like `tensor`.
  Tensor& declare(const std::string& key, Tensor tensor);
  Tensor* find(const std::string& key);

  /// Their values now, in order.
  Terms terms() const;
  void assign(const Terms& terms);

  /// Makes their last values outputs, and pairs those with the inputs.
  Specialization as_states() const;

 private:
  Builder& builder_;
  Names keys_;
  std::deque<Tensor> tensors_;
};

/// The tensors at `outputs` of the model's first graph, from its inputs. Only what they need is converted.
std::vector<Tensor> convert_model(const File& file, Builder& builder, Variables& variables,
                                  const std::vector<Tensor>& inputs, const std::vector<int>& outputs);

}  // namespace tdsl::tflite
