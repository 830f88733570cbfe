// From a TFLite graph to a program.
#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "frontend/import/files.h"
#include "frontend/tflite/read.h"
#include "tdsl/tflite.h"

namespace tdsl {
namespace tflite {
namespace {

const Mapper* find_mapper(std::string_view name) {
  static const std::map<std::string_view, Mapper> kAll = [] {
    std::map<std::string_view, Mapper> all;
    for (const auto family : {layer_mappers, arithmetic_mappers, shape_mappers, recurrent_mappers}) {
      for (const Mapper& mapper : family()) all.emplace(mapper.name, mapper);
    }
    return all;
  }();
  const auto found = kAll.find(name);
  return found == kAll.end() ? nullptr : &found->second;
}

/// An operator without arithmetic for quantised tensors would give numbers that mean something else.
void check_quantized(const Node& node, Mapper::Integers integers) {
  const Tensor* first = nullptr;
  for (const auto* list : {&node.inputs, &node.outputs}) {
    for (const Tensor* tensor : *list) {
      if (tensor == nullptr || !tensor->is_quantized() || size_of(tensor->type) > 2) continue;
      if (integers == Mapper::Integers::Refused) refuse("it is not supported for quantised tensors");
      if (first == nullptr) first = tensor;
      if (integers == Mapper::Integers::Moved && (tensor->scales != first->scales || tensor->zeros != first->zeros))
        refuse("'{}' and '{}' must have one scale and zero point", first->name, tensor->name);
    }
  }
}

class Converter {
 public:
  Converter(const File& file, const std::string& module) : file_(file), builder_(module) {}

  Program run(const Names& fetch) {
    const std::vector<int> outputs = fetch.empty() ? items_of(file_.graph().outputs()) : named(fetch);
    const std::vector<const file::Operator*> nodes = needed_for(outputs);
    for (const int position : items_of(file_.graph().inputs())) declare(position, file_.tensor(position).name);
    for (const file::Operator* node : nodes) convert(*node);
    for (const int position : outputs) builder_.output(operand(position).name, operand(position).term);

    Specialization states;
    for (const auto& [position, name] : states_) {
      builder_.output(name + "_next", flipped(tensors_.at(position)));
      states.states.emplace_back(name, name + "_next");
    }
    Program program = builder_.finish();
    if (!states_.empty()) specialize(program, states);
    return program;
  }

 private:
  std::vector<int> named(const Names& wanted) const {
    Names names;
    for (const file::Tensor* tensor : items_of(file_.graph().tensors()))
      names.push_back(flatbuffers::GetString(tensor->name()));
    std::vector<int> positions;
    for (const std::string& name : wanted) {
      const auto found = std::ranges::find(names, name);
      if (found == names.end()) imports::refuse_name("tensor", name, names);
      positions.push_back(static_cast<int>(found - names.begin()));
    }
    return positions;
  }

  /// In order, once all are known to be supported. One with no result acts on a variable.
  std::vector<const file::Operator*> needed_for(const std::vector<int>& outputs) const {
    std::set<int> wanted(outputs.begin(), outputs.end());
    std::vector<const file::Operator*> nodes = items_of(file_.graph().operators());
    std::ranges::reverse(nodes);
    imports::Unsupported unsupported;
    std::vector<const file::Operator*> needed;
    for (const file::Operator* node : nodes) {
      const std::vector<int> results = items_of(node->outputs());
      if (!results.empty() && std::ranges::none_of(results, [&](int result) { return wanted.contains(result); }))
        continue;
      std::ranges::copy(items_of(node->inputs()), std::inserter(wanted, wanted.end()));
      if (find_mapper(file_.name_of(*node)) == nullptr) unsupported.add(file_.name_of(*node), place_of(*node));
      needed.push_back(node);
    }
    unsupported.check();
    std::ranges::reverse(needed);
    return needed;
  }

  std::string place_of(const file::Operator& node) const {
    const std::vector<int> results = items_of(node.outputs());
    return results.empty() ? "" : file_.tensor(results[0]).name;
  }

  Tensor& declare(int position, const std::string& name) {
    Tensor& tensor = tensors_[position] = file_.tensor(position);
    tensor.term = builder_.input(name, tensor.type, Terms(tensor.shape.begin(), tensor.shape.end()));
    return tensor;
  }

  /// A variable starts at its zero point, and a state as zero bytes, so the state has those bits flipped.
  static Term flipped(const Tensor& variable) {
    return variable.type == i8 && variable.is_quantized() ? variable.term ^ variable.zero() : variable.term;
  }

  Tensor& operand(int position) {
    if (const auto known = tensors_.find(position); known != tensors_.end()) return known->second;
    if (file_.is_variable(position)) {
      states_.emplace_back(position, fmt::format("state_{}", states_.size()));
      Tensor& variable = declare(position, states_.back().second);
      variable.term = flipped(variable);
      return variable;
    }
    Tensor tensor = file_.tensor(position);
    const std::optional<Array> contents = file_.contents(position);
    if (!contents) refuse("nothing gives '{}' a value", tensor.name);
    tensor.term = builder_.constant(tensor.name, *contents);
    return tensors_[position] = tensor;
  }

  void convert(const file::Operator& source) try {
    Node node{builder_, source};
    for (const int position : items_of(source.inputs()))
      node.inputs.push_back(position < 0 ? nullptr : &operand(position));
    for (const int position : items_of(source.outputs())) {
      const auto [entry, is_new] = tensors_.emplace(position, file_.tensor(position));
      if (!is_new) refuse("'{}' has a value already", entry->second.name);
      node.outputs.push_back(&entry->second);
    }
    if (node.outputs.empty()) refuse("it has no result");
    const Mapper& mapper = *find_mapper(file_.name_of(source));
    check_quantized(node, mapper.integers);
    const Term result = mapper.map(node);
    const Terms results = result.value().kind() == Value::Kind::Tuple ? result.items() : Terms{result};
    if (results.size() != node.outputs.size()) refuse("it has {} results, not {}", results.size(), node.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      Tensor& tensor = *node.outputs[i];
      tensor.term = builder_.bind(tensor.name, results[i]);
      if (tensor.term.dtype() != tensor.type || known_ints(tensor.term.shape()) != tensor.shape)
        refuse("it gives {}, which is not what the file says of '{}'", tensor.term.value().describe(), tensor.name);
    }
  } catch (const std::out_of_range&) {
    refuse("the {} that gives '{}': its operands have too few axes or elements", file_.name_of(source),
           place_of(source));
  } catch (const Error& error) {
    refuse("the {} that gives '{}': {}", file_.name_of(source), place_of(source), error.what());
  }

  const File& file_;
  Builder builder_;
  std::map<int, Tensor> tensors_;
  /// Each variable tensor, and the name of its state.
  std::vector<std::pair<int, std::string>> states_;
};

Program convert(const Array& bytes, const Names& fetch, const std::string& module, const std::string& what) try {
  const File file(bytes);
  const Context context;
  return Converter(file, module).run(fetch);
} catch (Error& error) {
  imports::blame_import(what, error);
  throw;
}

}  // namespace
}  // namespace tflite

Program import_tflite(const std::string& path, const std::vector<std::string>& fetch) {
  Program program =
      tflite::convert(imports::read_model_file(path), fetch, std::filesystem::path(path).stem(), "'" + path + "'");
  program.imported_files = {path};
  return program;
}

Program import_tflite_bytes(std::string_view bytes, const std::vector<std::string>& fetch) {
  // A copy is aligned, as the tables need.
  const Array copy(u8, {std::ssize(bytes)});
  std::ranges::copy(bytes, copy.data<char>());
  return tflite::convert(copy, fetch, "model", "the model");
}

}  // namespace tdsl
