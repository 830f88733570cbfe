#include "frontend/tflite/graph.h"

#include <algorithm>
#include <map>
#include <set>

namespace tdsl::tflite {
namespace {

using file::Operator;
using Tensors = std::vector<Tensor>;

/// Graphs may call each other, so that a small file stands for a great many operators.
constexpr int kMaxDepth = 16;
constexpr int kMaxOperators = 1 << 16;
constexpr size_t kMaxVariables = 1 << 12;
/// The key of the variable that says whether the model has run before.
constexpr const char* kStarted = "started";

const Mapper* find_mapper(std::string_view name) {
  static const std::map<std::string_view, Mapper> kAll = [] {
    std::map<std::string_view, Mapper> all;
    for (const auto family :
         {layer_mappers, arithmetic_mappers, shape_mappers, recurrent_mappers, nonlinear_mappers, block_mappers}) {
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

std::string place_of(const File& file, const Operator& node) {
  const std::vector<int> results = items_of(node.outputs());
  return results.empty() || file.is_handle(results[0]) ? "" : file.tensor(results[0]).name;
}

std::string variable_key(int graph, int position) { return fmt::format("tensor {} {}", graph, position); }

std::string resource_key(const Operator& node) {
  const file::Handle* handle = node.options_as_Handle();
  if (handle == nullptr) refuse("a VAR_HANDLE lacks its options");
  return fmt::format("resource {}/{}", flatbuffers::GetString(handle->container()),
                     flatbuffers::GetString(handle->name()));
}

/// What the graphs of a model share.
struct Model {
  const File& file;
  Builder& builder;
  Variables& variables;
  int operators = 0;
};

/// One call of a graph. A handle is a tensor with no term, whose name is its variable's key.
class Converter {
 public:
  Converter(Model& model, int graph, int depth)
      : model_(model), builder_(model.builder), file_(model.file.with_graph(graph)), graph_(graph), depth_(depth) {
    if (depth > kMaxDepth) refuse("graphs are nested more than {} deep", kMaxDepth);
  }

  /// Lists the unsupported operators, and declares the variables, before anything is converted.
  void survey(const std::vector<int>& outputs, imports::Unsupported& unsupported, std::set<int>& seen) {
    std::map<int, std::string> handles;
    for (const Operator* node : needed_for(outputs)) {
      const std::string name = file_.name_of(*node);
      const std::vector<int> inputs = items_of(node->inputs());
      const std::vector<int> results = items_of(node->outputs());
      if (find_mapper(name) == nullptr && !controls().contains(name)) unsupported.add(name, place_of(file_, *node));
      for (const int position : inputs) {
        if (position >= 0 && file_.is_variable(position)) declare(variable_key(graph_, position), position);
      }
      if (name == "VAR_HANDLE" && results.size() == 1) handles[results[0]] = resource_key(*node);
      if (const auto handle = inputs.empty() ? handles.end() : handles.find(inputs[0]); handle != handles.end()) {
        if (name == "READ_VARIABLE" && results.size() == 1) declare(handle->second, results[0]);
        if (name == "ASSIGN_VARIABLE" && inputs.size() == 2) declare(handle->second, inputs[1]);
      }
      if (name == "CALL_ONCE") model_.variables.declare(kStarted, {.type = u8, .shape = {1}});
      for (const int graph : graphs_of(*node)) {
        if (!seen.insert(graph).second) continue;
        Converter inner(model_, graph, depth_ + 1);
        inner.survey(items_of(inner.file_.graph().outputs()), unsupported, seen);
      }
    }
  }

  Tensors run(const Tensors& inputs, const std::vector<int>& outputs) {
    const std::vector<int> parameters = items_of(file_.graph().inputs());
    if (parameters.size() != inputs.size())
      refuse("graph {} takes {} inputs, not {}", graph_, parameters.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) define(parameters[i], inputs[i]);
    for (const Operator* node : needed_for(outputs)) convert(*node);
    Tensors results;
    for (const int position : outputs) results.push_back(operand(position));
    return results;
  }

 private:
  using Control = Tensors (Converter::*)(const Node&);

  /// The operators that need more than their own inputs.
  static const std::map<std::string_view, Control>& controls() {
    static const std::map<std::string_view, Control> kAll = {
        {"IF", &Converter::branch},           {"WHILE", &Converter::loop},
        {"CALL_ONCE", &Converter::call_once}, {"VAR_HANDLE", &Converter::handle},
        {"READ_VARIABLE", &Converter::read},  {"ASSIGN_VARIABLE", &Converter::assign}};
    return kAll;
  }

  static std::vector<int> graphs_of(const Operator& node) {
    if (const file::Graphs* once = node.options_as_CallOnce()) return {once->first()};
    const file::Graphs* both = node.options_as_If() != nullptr ? node.options_as_If() : node.options_as_While();
    return both == nullptr ? std::vector<int>() : std::vector{both->first(), both->second()};
  }

  void declare(const std::string& key, int position) {
    if (model_.variables.terms().size() >= kMaxVariables) refuse("it has more than {} variables", kMaxVariables);
    model_.variables.declare(key, file_.tensor(position));
  }

  /// In order. One with no result acts on a variable, as another graph may.
  std::vector<const Operator*> needed_for(const std::vector<int>& outputs) const {
    std::set<int> wanted(outputs.begin(), outputs.end());
    std::vector<const Operator*> nodes = items_of(file_.graph().operators());
    std::ranges::reverse(nodes);
    std::vector<const Operator*> needed;
    for (const Operator* node : nodes) {
      if (++model_.operators > kMaxOperators) refuse("it comes to more than {} operators", kMaxOperators);
      const std::vector<int> results = items_of(node->outputs());
      const auto is_wanted = [&](int result) { return wanted.contains(result); };
      if (!results.empty() && graphs_of(*node).empty() && std::ranges::none_of(results, is_wanted)) continue;
      std::ranges::copy(items_of(node->inputs()), std::inserter(wanted, wanted.end()));
      needed.push_back(node);
    }
    std::ranges::reverse(needed);
    return needed;
  }

  static void check_fits(const Term& term, const Tensor& tensor) {
    if (term.is_none()) refuse("'{}' is given a handle", tensor.name);
    if (term.dtype() != tensor.type || known_ints(term.shape()) != tensor.shape)
      refuse("it gives {}, which is not what the file says of '{}'", term.value().describe(), tensor.name);
  }

  void define(int position, const Tensor& value) {
    Tensor tensor = file_.is_handle(position) ? Tensor{value.name} : file_.tensor(position);
    if (!file_.is_handle(position)) check_fits(tensor.term = value.term, tensor);
    if (!tensors_.emplace(position, tensor).second) refuse("'{}' has a value already", tensor.name);
  }

  Tensor& operand(int position) {
    if (const auto known = tensors_.find(position); known != tensors_.end()) return known->second;
    if (Tensor* variable =
            file_.is_variable(position) ? model_.variables.find(variable_key(graph_, position)) : nullptr)
      return *variable;
    Tensor tensor = file_.tensor(position);
    const std::optional<Array> contents = file_.contents(position);
    if (!contents) refuse("nothing gives '{}' a value", tensor.name);
    tensor.term = builder_.constant(tensor.name, *contents);
    return tensors_[position] = tensor;
  }

  Tensors call(int graph, const Tensors& inputs) const {
    Converter inner(model_, graph, depth_ + 1);
    return inner.run(inputs, items_of(inner.file_.graph().outputs()));
  }

  static Tensors inputs_from(const Node& node, size_t first) {
    Tensors inputs;
    for (size_t i = first; i < node.inputs.size(); ++i) inputs.push_back(node.input(i));
    return inputs;
  }

  /// What passes through a branch or a loop: the variables, and then the tensors that are no handles.
  Terms packed(const Tensors& tensors) const {
    Terms terms = model_.variables.terms();
    for (const Tensor& tensor : tensors) {
      if (!tensor.term.is_none()) terms.push_back(tensor.term);
    }
    return terms;
  }

  Tensors unpacked(const Terms& terms, Tensors like) const {
    model_.variables.assign(terms);
    size_t next = model_.variables.terms().size();
    for (Tensor& tensor : like) {
      if (!tensor.term.is_none()) tensor.term = terms.at(next++);
    }
    return like;
  }

  Tensors branch(const Node& node) {
    const auto& graphs = node.options(&Operator::options_as_If);
    const Tensors inputs = inputs_from(node, 1);
    const Terms before = model_.variables.terms();
    Tensors results;
    const auto arm = [&](int graph) {
      model_.variables.assign(before);
      results = call(graph, inputs);
      if (std::ranges::any_of(results, &Term::is_none, &Tensor::term)) refuse("a branch cannot give a handle");
      return packed(results);
    };
    const Terms chosen =
        builder_.if_else(sole(node[0]), [&] { return arm(graphs.first()); }, [&] { return arm(graphs.second()); });
    return unpacked(chosen, results);
  }

  Tensors loop(const Node& node) {
    const auto& graphs = node.options(&Operator::options_as_While);
    const Tensors inputs = inputs_from(node, 0);
    // The condition is the last state, since its graph may change variables too.
    const auto tested = [&](const Tensors& values) {
      const Term proceeds = call(graphs.first(), values).at(0).term;
      if (proceeds.is_none()) refuse("its condition is a handle");
      Terms states = packed(values);
      states.push_back(sole(proceeds));
      return states;
    };
    const auto next = [&](const Term& /*step*/, const Terms& states) {
      const Tensors values = call(graphs.second(), unpacked(states, inputs));
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].term.is_none() && values.at(i).name != inputs[i].name) refuse("a loop cannot change a handle");
      }
      return tested(values);
    };
    return unpacked(
        builder_.fold(INT32_MAX, tested(inputs), [](const Terms& states) { return states.back(); }, next), inputs);
  }

  Tensors call_once(const Node& node) {
    const int graph = node.options(&Operator::options_as_CallOnce).first();
    Tensor& started = *model_.variables.find(kStarted);
    Terms before = model_.variables.terms();
    const auto start = [&] {
      call(graph, {});
      started.term = node.cast(u8, Terms{1});
      return model_.variables.terms();
    };
    model_.variables.assign(builder_.if_else(sole(started.term) == 0, start, [&] { return before; }));
    return {};
  }

  Tensors handle(const Node& node) { return {{resource_key(node.source)}}; }

  Tensor& variable_of(const Node& node) const {
    Tensor* variable = node[0].is_none() ? model_.variables.find(node.input(0).name) : nullptr;
    if (variable == nullptr) refuse("no graph that has a VAR_HANDLE for its variable reads or assigns it");
    return *variable;
  }

  Tensors read(const Node& node) { return {variable_of(node)}; }

  Tensors assign(const Node& node) {
    Tensor& variable = variable_of(node);
    check_fits(node[1], variable);
    variable.term = node[1];
    return {};
  }

  Tensors mapped(Node& node, const Mapper& mapper) {
    Tensors results;
    for (const int position : items_of(node.source.outputs())) results.push_back(file_.tensor(position));
    for (Tensor& result : results) node.outputs.push_back(&result);
    if (results.empty()) refuse("it has no result");
    if (std::ranges::any_of(node.inputs, [](const Tensor* input) { return input != nullptr && input->term.is_none(); }))
      refuse("it cannot take a handle");
    check_quantized(node, mapper.integers);
    const Term result = mapper.map(node);
    const Terms terms = result.value().kind() == Value::Kind::Tuple ? result.items() : Terms{result};
    if (terms.size() != results.size()) refuse("it has {} results, not {}", terms.size(), results.size());
    for (size_t i = 0; i < terms.size(); ++i) results[i].term = builder_.bind(results[i].name, terms[i]);
    return results;
  }

  void convert(const Operator& source) try {
    Node node{builder_, source};
    for (const int position : items_of(source.inputs()))
      node.inputs.push_back(position < 0 ? nullptr : &operand(position));
    const std::string name = file_.name_of(source);
    const Mapper* mapper = find_mapper(name);
    const Tensors results = mapper != nullptr ? mapped(node, *mapper) : (this->*controls().at(name))(node);
    const std::vector<int> positions = items_of(source.outputs());
    if (results.size() != positions.size()) refuse("it has {} results, not {}", results.size(), positions.size());
    for (size_t i = 0; i < results.size(); ++i) define(positions[i], results[i]);
  } catch (const std::out_of_range&) {
    refuse("{}: its operands have too few axes or elements", described(source));
  } catch (const Error& error) {
    refuse("{}: {}", described(source), error.what());
  }

  std::string described(const Operator& node) const {
    const std::string place = place_of(file_, node);
    return fmt::format("the {} {}", file_.name_of(node),
                       place.empty() ? fmt::format("in graph {}", graph_) : "that gives '" + place + "'");
  }

  Model& model_;
  Builder& builder_;
  const File file_;
  int graph_;
  int depth_;
  std::map<int, Tensor> tensors_;
};

}  // namespace

Tensors convert_model(const File& file, Builder& builder, Variables& variables, const Tensors& inputs,
                      const std::vector<int>& outputs) {
  Model model{file, builder, variables};
  Converter first(model, 0, 0);
  imports::Unsupported unsupported;
  std::set<int> seen = {0};
  first.survey(outputs, unsupported, seen);
  unsupported.check();
  model.operators = 0;
  Tensors results = first.run(inputs, outputs);
  if (std::ranges::any_of(results, &Term::is_none, &Tensor::term)) refuse("an output is a handle");
  return results;
}

}  // namespace tdsl::tflite
