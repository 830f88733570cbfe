#include "frontend/tflite/graph.h"

namespace tdsl::tflite {
namespace {

std::string state_name(size_t number) { return fmt::format("state_{}", number); }

/// A variable starts at its zero point, and a state as zero bytes, so the state has those bits flipped.
Term flipped(const Tensor& variable) {
  return variable.type == i8 && variable.is_quantized() ? variable.term ^ variable.zero() : variable.term;
}

}  // namespace

Tensor& Variables::declare(const std::string& key, Tensor tensor) {
  if (Tensor* known = find(key)) return *known;
  tensor.term = builder_.input(state_name(keys_.size()), tensor.type, Terms(tensor.shape.begin(), tensor.shape.end()));
  tensor.term = flipped(tensor);
  keys_.push_back(key);
  return tensors_.emplace_back(std::move(tensor));
}

Tensor* Variables::find(const std::string& key) {
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? nullptr : &tensors_[found - keys_.begin()];
}

Terms Variables::terms() const {
  Terms terms;
  for (const Tensor& tensor : tensors_) terms.push_back(tensor.term);
  return terms;
}

void Variables::assign(const Terms& terms) {
  for (size_t i = 0; i < tensors_.size(); ++i) tensors_[i].term = terms.at(i);
}

Specialization Variables::as_states() const {
  Specialization states;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    builder_.output(state_name(i) + "_next", flipped(tensors_[i]));
    states.states.emplace_back(state_name(i), state_name(i) + "_next");
  }
  return states;
}

}  // namespace tdsl::tflite
