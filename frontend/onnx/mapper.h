// Mappers: each turns one kind of node into terms.
#pragma once

#include <initializer_list>
#include <set>

#include "frontend/onnx/scope.h"

namespace tdsl::onnx {

/// A node as its mapper sees it. An input or attribute that the mapper does not ask for is an error afterwards, so
/// nothing that would change the result is passed over.
class Node {
 public:
  Node(const GraphNode& node, SymbolTable& scope) : node_(node), scope_(scope), read_inputs_(node.inputs.size()) {}

  Builder& builder() const { return scope_.builder(); }
  SymbolTable& scope() const { return scope_; }
  const GraphNode& source() const { return node_; }
  int64_t version() const { return node_.version; }
  bool wants(size_t output) const { return output < node_.outputs.size() && !node_.outputs[output].empty(); }

  size_t input_count() const { return node_.inputs.size(); }
  bool has(size_t input) const { return input < input_count() && !node_.inputs[input].empty(); }
  /// A tensor that must be there.
  Term operator[](size_t input);
  /// Anything, or a term left out.
  Term optional(size_t input);
  /// Likewise, and as a literal if it is one: for a shape, a list of axes or a bound.
  Term plain(size_t input);
  /// Likewise, for an input whose type may be carried in another; `meaning` says which.
  Term carried(size_t input);
  Meaning meaning(size_t input) const { return has(input) ? scope_[node_.inputs[input]].meaning : Meaning(); }
  /// Says what the first output stands for.
  void gives(Meaning meaning) { result_meaning_ = std::move(meaning); }
  void gives(const ElementType* text, const Names& names) { gives({text, std::make_shared<Names>(names)}); }
  const Meaning& result_meaning() const { return result_meaning_; }
  /// All from `first` on.
  Terms inputs(size_t first = 0);
  /// The input from the version on in which it took the place of the attribute.
  Term list(std::string_view attribute, int64_t input_since, size_t input);
  bool is_literal(size_t input) const { return has(input) && !scope_[node_.inputs[input]].literal.is_none(); }

  bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  template <class T>
  const T& get(std::string_view attribute) {
    const T* value = std::get_if<T>(&find(attribute));
    if (value == nullptr) refuse("its attribute '{}' has the wrong type", attribute);
    return *value;
  }
  template <class T>
  T get(std::string_view attribute, T otherwise) {
    return has(attribute) ? get<T>(attribute) : std::move(otherwise);
  }
  int64_t integer(std::string_view attribute, int64_t otherwise) { return get(attribute, otherwise); }
  bool flag(std::string_view attribute, bool otherwise = false) { return integer(attribute, otherwise ? 1 : 0) != 0; }
  double real(std::string_view attribute, double otherwise) { return get(attribute, otherwise); }
  /// The attribute as a literal, or a term left out.
  template <class T>
  Term term(std::string_view attribute) {
    return has(attribute) ? Term(get<T>(attribute)) : Term();
  }
  /// What goes with the attribute's text among `choices`, the first of which is the default.
  std::string choice(std::string_view attribute,
                     std::initializer_list<std::pair<std::string_view, const char*>> choices);
  Array tensor(std::string_view attribute);
  /// An axis of a tensor of this rank, counted from the front.
  int axis(int64_t otherwise, int rank);
  /// Accepts attributes that make no difference to inference.
  void ignore(std::initializer_list<std::string_view> attributes);
  /// Accepts an attribute only if it has this value.
  void expect(std::string_view attribute, int64_t value);

  Term call(std::string_view name, const Terms& operands, const Options& options = {}) const {
    return builder().call(name, operands, options);
  }
  Term cast(DType type, const Term& term) const { return term.is_none() ? term : builder().cast(type, term); }

  /// From now on, half floats come as `f32`.
  void widen_inputs() { widens_ = true; }
  void check_all_read() const;

 private:
  const Attribute& find(std::string_view attribute);

  const GraphNode& node_;
  SymbolTable& scope_;
  std::vector<bool> read_inputs_;
  Meaning result_meaning_;
  bool widens_ = false;
  std::map<size_t, Term> wide_inputs_;
  std::set<std::string, std::less<>> read_attributes_;
};

struct Mapper {
  /// `map` gives one term for each output, or a single term.
  template <class Map>
  Mapper(std::string_view type, Map map) : type(type), map([map](Node& node) { return outputs(map(node)); }) {}

  std::string_view type;
  std::function<Terms(Node&)> map;

 private:
  static Terms outputs(Terms terms) { return terms; }
  static Terms outputs(const Term& term) { return Terms(1, term); }
};
using Mappers = std::vector<Mapper>;

/// For a mapper of several steps. It sees half floats as `f32`, and its results are rounded once.
Mapper in_f32(Mapper mapper);
/// For a mapper that only moves the elements of its first input, which may then have any type.
Mapper moving(Mapper mapper);

/// Null for an operator that is not supported.
const Mapper* find_mapper(std::string_view type);

// The families, one to a file in mappers/.
Mappers attention_mappers();
Mappers cast_mappers();
Mappers control_flow_mappers();
Mappers elementwise_mappers();
Mappers feature_mappers();
Mappers fused_mappers();
Mappers image_mappers();
Mappers indexing_mappers();
Mappers layer_mappers();
Mappers linear_model_mappers();
Mappers packed_mappers();
Mappers quantization_mappers();
Mappers random_mappers();
Mappers recurrent_mappers();
Mappers reduction_mappers();
Mappers sequence_mappers();
Mappers shape_mappers();
Mappers signal_mappers();
Mappers transformer_mappers();
Mappers tree_mappers();
Mappers window_mappers();

/// If the graph draws random numbers, gives it a last input, `seed`, and hands that to each node that does.
void add_seed_input(Graph& graph);

// What several families share.

/// What the mapper of another operator makes of the node.
Terms as_if(Node& node, std::string_view type);
/// The numbers that an input stands for. Floats of 8 and 4 bits become `f32`.
Term decoded(Node& node, size_t input);
/// The bits of `x` as such a float, by the node's attributes.
Term encoded(Node& node, const Term& x, const ElementType& type);
/// `[batch, length, heads * width]` as `[batch, heads, length, width]`, and back.
Term split_heads(Node& node, const Term& x, const Term& heads);
Term merge_heads(Node& node, const Term& x);
/// A sequence whose length only the call knows is one tensor, with its members along the first axis.
Term stacked_sequence(Builder& builder, const Term& members);
/// That tensor, of any sequence that has members.
Term stack_of(Builder& builder, const Term& sequence);

/// The strides, margins and dilations of a convolution or a pool, as options of the operators.
Options window_options(Node& node);
/// The same, with the groups of a convolution whose weights are `w`.
Options convolution_options(Node& node, const Term& w);
/// An average pool of `x`, by the node's attributes.
Term average_pool(Node& node, const Term& x, const char* layout);

}  // namespace tdsl::onnx
