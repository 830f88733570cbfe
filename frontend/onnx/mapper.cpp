#include "frontend/onnx/mapper.h"

#include <algorithm>

namespace tdsl::onnx {

Term Node::operator[](size_t input) {
  Term term = optional(input);
  if (term.is_none()) refuse("its input {} is missing", input);
  return term;
}

Term Node::optional(size_t input) {
  const Meaning given = meaning(input);
  if (given.type != nullptr && (given.type != result_meaning_.type || given.names != result_meaning_.names))
    refuse("its input '{}' holds {}, which is not supported here", node_.inputs[input], given.type->name);
  if (!widens_) return carried(input);
  const auto [entry, is_new] = wide_inputs_.try_emplace(input);
  if (is_new) entry->second = widened(builder(), carried(input));
  return entry->second;
}

Term Node::plain(size_t input) {
  const Term term = optional(input);
  return is_literal(input) ? scope_[node_.inputs[input]].literal : term;
}

Term Node::carried(size_t input) {
  if (!has(input)) return {};
  read_inputs_[input] = true;
  return scope_[node_.inputs[input]].term;
}

Terms Node::inputs(size_t first) {
  Terms terms;
  for (size_t i = first; i < input_count(); ++i) terms.push_back((*this)[i]);
  return terms;
}

Term Node::list(std::string_view attribute, int64_t input_since, size_t input) {
  return version() >= input_since ? plain(input) : term<Ints>(attribute);
}

const Attribute& Node::find(std::string_view attribute) {
  const auto found = node_.attributes.find(attribute);
  if (found == node_.attributes.end()) refuse("its attribute '{}' is missing", attribute);
  read_attributes_.emplace(attribute);
  return found->second;
}

std::string Node::choice(std::string_view attribute,
                         std::initializer_list<std::pair<std::string_view, const char*>> choices) {
  const std::string text = get(attribute, std::string(choices.begin()->first));
  for (const auto& [spelling, meaning] : choices) {
    if (spelling == text) return meaning;
  }
  refuse("its attribute '{}' has the unknown value '{}'", attribute, text);
}

Array Node::tensor(std::string_view attribute) {
  const auto& stored = get<StoredTensor>(attribute);
  if (stored.meaning.type != nullptr && stored.meaning.type != result_meaning_.type)
    refuse("its attribute '{}' holds {}, which is not supported here", attribute, stored.meaning.type->name);
  return stored.load();
}

int Node::axis(int64_t otherwise, int rank) { return position_of(integer("axis", otherwise), rank); }

void Node::ignore(std::initializer_list<std::string_view> attributes) {
  for (const std::string_view attribute : attributes) read_attributes_.emplace(attribute);
}

void Node::expect(std::string_view attribute, int64_t value) {
  if (integer(attribute, value) != value) refuse("its attribute '{}' is supported only as {}", attribute, value);
}

void Node::check_all_read() const {
  for (const auto& [name, value] : node_.attributes) {
    if (!read_attributes_.contains(name)) refuse("its attribute '{}' is not supported in opset {}", name, version());
  }
  for (size_t i = 0; i < input_count(); ++i) {
    if (has(i) && !read_inputs_[i]) refuse("its input {} is not supported in opset {}", i, version());
  }
}

Mapper in_f32(Mapper mapper) {
  mapper.map = [map = std::move(mapper.map)](Node& node) {
    const DType type = node[0].dtype();
    node.widen_inputs();
    return narrowed(node.builder(), map(node), type);
  };
  return mapper;
}

Mapper moving(Mapper mapper) {
  mapper.map = [map = std::move(mapper.map)](Node& node) {
    node.gives(node.meaning(0));
    return map(node);
  };
  return mapper;
}

Terms as_if(Node& node, std::string_view type) { return find_mapper(type)->map(node); }

const Mapper* find_mapper(std::string_view type) {
  static const std::map<std::string_view, Mapper> kMappers = [] {
    std::map<std::string_view, Mapper> mappers;
    for (const auto family :
         {attention_mappers, cast_mappers,         control_flow_mappers, elementwise_mappers, feature_mappers,
          fused_mappers,     image_mappers,        indexing_mappers,     layer_mappers,       linear_model_mappers,
          packed_mappers,    quantization_mappers, random_mappers,       recurrent_mappers,   reduction_mappers,
          sequence_mappers,  shape_mappers,        signal_mappers,       transformer_mappers, tree_mappers,
          window_mappers}) {
      for (const Mapper& mapper : family()) mappers.emplace(mapper.type, mapper);
    }
    return mappers;
  }();
  const auto found = kMappers.find(type);
  return found == kMappers.end() ? nullptr : &found->second;
}

}  // namespace tdsl::onnx
