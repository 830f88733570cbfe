#include "tdsl/registry.h"

#include <algorithm>
#include <map>

#include "tdsl/text.h"
#include "tensor/ir/arena.h"
#include "tensor/ops/operator.h"
#include "tensor/ops/signature.h"

namespace tdsl {
namespace {

struct Family {
  const char* name;
  ops::Operators (*operators)();
};

constexpr Family kFamilies[] = {
    {"element-wise", ops::elementwise_operators},
    {"activations", ops::activation_operators},
    {"creation", ops::creation_operators},
    {"shapes", ops::shape_operators},
    {"slicing and joining", ops::slicing_operators},
    {"indexing", ops::indexing_operators},
    {"caches", ops::cache_operators},
    {"reductions", ops::reduction_operators},
    {"linear algebra", ops::linear_algebra_operators},
    {"convolution", ops::convolution_operators},
    {"pooling", ops::pooling_operators},
    {"normalisation", ops::normalization_operators},
    {"attention", ops::attention_operators},
    {"linear attention", ops::linear_attention_operators},
    {"recurrent cells", ops::recurrent_operators},
    {"quantisation", ops::quantization_operators},
    {"packed numbers", ops::packing_operators},
    {"quantised blocks", ops::block_operators},
    {"resizing", ops::resize_operators},
    {"sampling", ops::sampling_operators},
    {"sorting and selecting", ops::sorting_operators},
    {"detection", ops::detection_operators},
    {"signals", ops::signal_operators},
    {"decision trees", ops::tree_operators},
};

/// Two lists in one order, by name.
struct Registry {
  std::vector<OperatorInfo> infos;
  ops::Operators definitions;
};

Registry gather_families() {
  std::map<std::string, std::pair<OperatorInfo, ops::Operator>> by_name;
  for (const Family& family : kFamilies) {
    for (const ops::Operator& definition : family.operators()) {
      OperatorInfo info = ops::parse_signature(definition.signature);
      info.family = family.name;
      info.summary = definition.summary;
      ensure(info.parameters.size() == definition.arity, "an operator's definition takes what its signature lists");
      ensure(by_name.try_emplace(info.name, info, definition).second, "an operator is registered once");
    }
  }
  Registry result;
  for (auto& [name, entry] : by_name) {
    result.infos.push_back(std::move(entry.first));
    result.definitions.push_back(std::move(entry.second));
  }
  return result;
}

const Registry& registry() {
  static const Registry kRegistry = gather_families();
  return kRegistry;
}

template <class Item>
std::vector<std::string> names_of(const std::vector<Item>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(item.name);
  return names;
}

[[noreturn]] void refuse_name(std::string message, std::string_view name, const std::vector<std::string>& candidates,
                              std::string advice) {
  Error error(std::move(message));
  if (const auto closest = closest_name(name, candidates)) {
    error.help.push_back(fmt::format("did you mean '{}'?", *closest));
  }
  error.help.push_back(std::move(advice));
  throw std::move(error);
}

[[noreturn]] void refuse_call(const OperatorInfo& info, const std::string& complaint) {
  Error error(info.name + " " + complaint);
  error.help.push_back("its signature is " + info.signature());
  throw std::move(error);
}

const OperatorInfo& operator_named(std::string_view name) {
  if (const OperatorInfo* info = find_operator(name)) return *info;
  refuse_name(fmt::format("there is no operator '{}'", name), name, names_of(operators()), "'tdsl ops' lists them");
}

/// One value for each parameter; `none` for those left out.
std::vector<Value> bind(const OperatorInfo& info, const std::vector<NamedValue>& arguments) {
  const size_t count = info.parameters.size();
  std::vector<Value> values(count, none);
  size_t positional = 0;
  bool named = false;
  for (const auto& [name, value] : arguments) {
    size_t position = positional;
    if (name.empty()) {
      if (named) refuse_call(info, "is given an argument by position after one by name");
      if (++positional > count) {
        refuse_call(info,
                    fmt::format("takes at most {} argument{}, not {}", count, count == 1 ? "" : "s", arguments.size()));
      }
    } else {
      named = true;
      position = std::ranges::find(info.parameters, name, &Parameter::name) - info.parameters.begin();
      if (position == count) {
        refuse_name(fmt::format("{} has no parameter '{}'", info.name, name), name, names_of(info.parameters),
                    "its signature is " + info.signature());
      }
      if (!values[position].is_none()) refuse_call(info, fmt::format("is given '{}' twice", name));
    }
    values[position] = value;
  }
  return values;
}

void check_word(const OperatorInfo& info, const Parameter& parameter, Value value) {
  const bool is_text = value.kind() == Value::Kind::Text;
  const std::string word = is_text ? std::string(value.text()) : value.describe();
  if (is_text && std::ranges::find(parameter.words, word) != parameter.words.end()) return;
  std::string choices;
  for (const std::string& choice : parameter.words) choices += (choices.empty() ? "" : ", ") + choice;
  refuse_name(fmt::format("{} has no {} '{}'", info.name, parameter.name, word), word, parameter.words,
              "the choices are " + choices);
}

/// The tensors that a value is, or holds as a list or tuple.
void collect_tensors(Value value, ir::Tensors& tensors) {
  if (value.is_none()) return;
  const ValueNode& node = *value.node();
  if (node.kind == Value::Kind::Tensor) tensors.push_back(node.tensor);
  if (node.kind == Value::Kind::Scalar && node.scalar.is(ir::Op::Read) && node.scalar.operands().empty()) {
    tensors.push_back(node.scalar.tensor());
  }
  for (const Value item : node.items) collect_tensors(item, tensors);
}

/// Marks the tensors that a call made. An operand that it handed back keeps its own label and origin.
void record_origin(const OperatorInfo& info, const std::vector<Value>& arguments, Value result) {
  ir::Tensors made;
  collect_tensors(result, made);
  if (made.empty()) return;
  ir::Tensors given;
  for (const Value argument : arguments) collect_tensors(argument, given);
  const ir::Origin* origin = ir::make<ir::Origin>(info.name, arguments, result);
  for (const ir::Tensor tensor : made) {
    if (!tensor->name.empty() || std::ranges::find(given, tensor) != given.end()) continue;
    tensor->label = info.name;
    tensor->producer->origin = origin;
  }
}

Value invoke(const OperatorInfo& info, std::vector<Value> arguments) {
  std::vector<ops::Given> given;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = info.parameters[i];
    if (arguments[i].is_none()) {
      if (parameter.required) refuse_call(info, fmt::format("needs an argument for '{}'", parameter.name));
      arguments[i] = ops::default_of(parameter);
    } else if (!parameter.words.empty()) {
      check_word(info, parameter, arguments[i]);
    }
    given.push_back({parameter.name, arguments[i]});
  }
  try {
    const Value result = registry().definitions[&info - operators().data()].define(given);
    record_origin(info, arguments, result);
    return result;
  } catch (Error& error) {
    const bool is_named = error.message.starts_with(info.name) || error.message.starts_with("'" + info.name + "'");
    if (!is_named) error.message = info.name + ": " + error.message;
    throw;
  }
}

}  // namespace

const std::vector<OperatorInfo>& operators() { return registry().infos; }

const OperatorInfo* find_operator(std::string_view name) {
  const auto found = std::ranges::lower_bound(operators(), name, {}, &OperatorInfo::name);
  return found != operators().end() && found->name == name ? &*found : nullptr;
}

Value call(std::string_view name, const std::vector<NamedValue>& arguments) {
  const OperatorInfo& info = operator_named(name);
  return invoke(info, bind(info, arguments));
}

Value call_in_order(const char* name, std::initializer_list<Value> arguments) {
  const OperatorInfo& info = operator_named(name);
  if (arguments.size() != info.parameters.size()) refuse_call(info, "needs one argument for each parameter here");
  return invoke(info, arguments);
}

}  // namespace tdsl
