// A TFLite file's tensors and operators, checked.
#pragma once

#include <string_view>

#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {

/// The members of a list that may be left out.
template <class T>
auto items_of(const flatbuffers::Vector<T>* list) {
  using Items = std::vector<std::decay_t<decltype(list->Get(0))>>;
  return list == nullptr ? Items() : Items(list->begin(), list->end());
}

class File {
 public:
  /// Refuses bytes that are not a sound model.
  explicit File(Array bytes);

  /// The first, which is the model's own, unless this came from `with_graph`.
  const file::Graph& graph() const { return *graph_; }
  File with_graph(int position) const;
  /// It only stands for a resource variable.
  bool is_handle(int position) const;
  /// Without its term.
  Tensor tensor(int position) const;
  bool is_variable(int position) const { return source(position).is_variable(); }
  /// The elements of a constant; none for any other tensor.
  std::optional<Array> contents(int position) const;
  /// As the format spells it, or a custom operator's own name.
  std::string name_of(const file::Operator& node) const;

 private:
  const file::Model& model() const { return *file::GetModel(bytes_.data()); }
  const file::Tensor& source(int position) const;

  Array bytes_;
  const file::Graph* graph_ = nullptr;
};

}  // namespace tdsl::tflite
