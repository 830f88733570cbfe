// From Paddle 3's JSON to a `Model`. Lists of tensors become slots with several variables, as in the older formats.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "frontend/paddle/model.h"

namespace tdsl::paddle {
namespace {

using Json = nlohmann::json;

/// The library would also convert a float, however large.
int64_t whole_of(const Json& json) {
  if (!json.is_number_integer())
    refuse("it is damaged: it has a {} in place of a whole number", json.is_number() ? "float" : json.type_name());
  return json.get<int64_t>();
}

Ints wholes_of(const Json& json) {
  Ints wholes;
  for (const Json& member : json.get_ref<const Json::array_t&>()) wholes.push_back(whole_of(member));
  return wholes;
}

/// The number of the value that an operand or a result is.
int64_t id_of(const Json& value) { return whole_of(value.at("%")); }

/// What follows the dialect's number: "a_i32" of "0.a_i32".
std::string kind_of(const Json& json) {
  const std::string& kind = json.at("#").get_ref<const std::string&>();
  return kind.substr(kind.find('.') + 1);
}

/// Paddle's own name for an operator. A trailing underscore says that it works in place.
std::string type_of(const Json& op) {
  std::string type = op.at("#");
  if (type.ends_with('_')) type.pop_back();
  for (const auto& [number, dialect] : {std::pair<std::string_view, std::string_view>{"0.", "builtin."},
                                        {"1.", kPirPrefix},
                                        {"2.", "cf."},
                                        {"3.", "custom_op."}}) {
    if (type.starts_with(number)) return std::string(dialect) + type.substr(number.size());
  }
  return type;
}

std::optional<TensorType> tensor_type(const Json& type) {
  if (kind_of(type) != "t_dtensor") return std::nullopt;
  std::string element = kind_of(type.at("D").at(0));
  for (const auto& [brief, full] : {std::pair<std::string_view, const char*>{"t_bool", "bool"},
                                    {"t_bf", "bfloat"},
                                    {"t_f", "float"},
                                    {"t_ui", "uint"},
                                    {"t_i", "int"},
                                    {"t_c", "complex"}}) {
    if (element.starts_with(brief)) element = full + element.substr(brief.size());
  }
  return TensorType{element, wholes_of(type.at("D").at(1))};
}

/// Nothing for the kinds that no mapper reads, such as places.
std::optional<Attribute> scalar_of(const Json& attribute) {
  if (attribute.contains("VD")) {
    const std::string special = attribute.at("VD");
    return special == "NaN" ? std::nan("") : special == "INF" ? HUGE_VAL : -HUGE_VAL;
  }
  if (!attribute.contains("D")) return std::nullopt;
  const std::string kind = kind_of(attribute);
  // A Scalar is its type's name and then its value.
  const Json& value = kind == "a_scalar" ? attribute.at("D").at(1) : attribute.at("D");
  if (kind == "a_f32") return as_written(value.get<float>());
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  return std::nullopt;
}

std::optional<Attribute> value_of(const Json& attribute) {
  const std::string kind = kind_of(attribute);
  if (kind == "a_intarray") return wholes_of(attribute.at("D"));
  if (kind != "a_array") return scalar_of(attribute);
  Ints wholes;
  Reals reals;
  for (const Json& member : attribute.at("D")) {
    const std::optional<Attribute> value = scalar_of(member);
    if (!value || std::holds_alternative<std::string>(*value)) return std::nullopt;
    if (const auto* real = std::get_if<double>(&*value)) {
      reals.push_back(*real);
      continue;
    }
    const auto* truth = std::get_if<bool>(&*value);
    wholes.push_back(truth != nullptr ? int64_t{*truth ? 1 : 0} : std::get<int64_t>(*value));
    reals.push_back(static_cast<double>(wholes.back()));
  }
  return wholes.size() == reals.size() ? Attribute(wholes) : Attribute(reals);
}

class Reader {
 public:
  explicit Reader(int64_t version) : version_(version) {}

  Model read(const Json& program) && {
    const Json& main = program.at("regions").at(0).at("blocks").at(0);
    reserve_names(main);
    model_.main = block(main, 0);
    for (const auto& [column, fetch] : fetches_) model_.fetches.push_back(fetch);
    model_.parameters.assign(parameters_.begin(), parameters_.end());
    return std::move(model_);
  }

 private:
  /// Keeps the model's own names apart from those that are made up.
  void reserve_names(const Json& block) {
    for (const Json& op : block.at("ops")) {
      if (op.at("#") == "p") taken_.insert(op.at("A").at(3).get<std::string>());
      if (op.at("#") == "1.data" || op.at("#") == "1.fetch") taken_.insert(name_of(attributes_of(op)));
    }
  }

  static Operation attributes_of(const Json& op) {
    Operation operation{{type_of(op)}};
    if (!op.contains("A")) return operation;
    for (const Json& attribute : op.at("A")) {
      if (auto value = value_of(attribute.at("AT"))) operation.attributes[attribute.at("N")] = *std::move(value);
    }
    return operation;
  }

  template <class T>
  static const T& attribute(const Operation& operation, std::string_view name) {
    const auto found = operation.attributes.find(name);
    if (found == operation.attributes.end() || !std::holds_alternative<T>(found->second)) {
      refuse("it is damaged: a {} has no '{}'", operation.type, name);
    }
    return std::get<T>(found->second);
  }
  static std::string name_of(const Operation& operation) { return attribute<std::string>(operation, "name"); }

  /// Empty for an operand that is left out.
  const Names& variables_of(const Json& operand) const {
    const auto found = values_.find(id_of(operand));
    if (found == values_.end()) refuse("it is damaged: nothing makes the value {}", id_of(operand));
    return found->second;
  }

  Names operands_of(const Json& op) const {
    Names names;
    for (const Json& operand : op.at("I")) {
      const Names& variables = variables_of(operand);
      names.insert(names.end(), variables.begin(), variables.end());
    }
    return names;
  }

  void define(const Json& result, const std::string& name) {
    if (const std::optional<TensorType> tensor = tensor_type(result.at("TT"))) model_.types[name] = *tensor;
    values_[id_of(result)] = Names(1, name);
  }

  std::string fresh(std::string name) {
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

  const Names& define_unnamed(int64_t id, const Json& type, const std::string& stem) {
    const std::string name = fmt::format("{}_{}", stem, id < 0 ? -static_cast<uint64_t>(id) : id);
    Names& variables = values_[id];
    if (kind_of(type) != "t_vec") {
      if (type.at("#") != "NULL") variables.push_back(fresh(name));
      return variables;
    }
    for (size_t n = 0; n < type.at("D").size(); ++n) variables.push_back(fresh(fmt::format("{}_{}", name, n)));
    return variables;
  }

  Block block(const Json& json, int depth) {
    if (depth > kMaxBlockDepth) refuse("its blocks nest over {} deep", kMaxBlockDepth);
    Block result;
    if (json.contains("args")) {
      for (const Json& argument : json.at("args")) {
        const Names& variables = define_unnamed(whole_of(argument.at("#")), argument.at("TT"), "state");
        result.arguments.insert(result.arguments.end(), variables.begin(), variables.end());
      }
    }
    for (const Json& op : json.at("ops")) {
      if (op.at("#") == "p") {
        const std::string name = op.at("A").at(3);
        define(op.at("O"), name);
        // The first note says whether it is stored, which a recurrent layer's dropout state is not.
        if (!op.contains("OA") || op.at("OA").empty() || op.at("OA").at(0) != 0) parameters_.insert(name);
      } else if (Operation operation = attributes_of(op); !absorb(op, operation, result)) {
        result.operations.push_back(connected(op, std::move(operation), depth));
      }
    }
    return result;
  }

  /// Deals with an operator that computes nothing, if it is one.
  bool absorb(const Json& op, const Operation& operation, Block& block) {
    const std::string& type = operation.type;
    if (type == "pd_op.data" || type == "pd_op.feed") {
      define(op.at("O").at(0), model_.feeds.emplace_back(name_of(operation)));
    } else if (type == "pd_op.fetch") {
      fetches_.emplace(attribute<int64_t>(operation, "col"), Fetch{name_of(operation), operands_of(op).at(0)});
    } else if (type == "builtin.combine") {
      const Names members = operands_of(op);
      if (members.size() > op.at("I").size()) refuse("it is damaged: a list of tensors holds another");
      values_[id_of(op.at("O").at(0))] = members;
    } else if (type == "builtin.slice") {
      values_[id_of(op.at("O").at(0))] = Names(1, operands_of(op).at(attribute<int64_t>(operation, "index")));
    } else if (type == "builtin.split") {
      const Names members = operands_of(op);
      for (size_t n = 0; n < op.at("O").size(); ++n) values_[id_of(op.at("O").at(n))] = Names(1, members.at(n));
    } else if (type == "cf.yield") {
      block.results = operands_of(op);
    } else {
      return type == "builtin.shadow_output";
    }
    return true;
  }

  /// The variable that an operator that works in place gives its first result to, as the older formats would say it.
  const Names* overwritten_by(const Json& op) const {
    const std::string type = op.at("#");
    if (!type.ends_with('_') || type.ends_with("batch_norm_") || type == "1.rnn_") return nullptr;
    const Names& variables = variables_of(op.at("I").at(type == "1.assign_out_" || type == "1.where_" ? 1 : 0));
    return variables.size() == 1 ? &variables : nullptr;
  }

  Operation connected(const Json& op, Operation operation, int depth) {
    for (size_t n = 0; n < op.at("I").size(); ++n) {
      const Names& variables = variables_of(op.at("I").at(n));
      if (!variables.empty()) operation.inputs[std::to_string(n)] = variables;
    }
    if (op.contains("regions")) {
      for (const Json& region : op.at("regions"))
        operation.blocks.push_back(block(region.at("blocks").at(0), depth + 1));
    }
    const std::string stem = operation.type.substr(operation.type.find('.') + 1);
    for (size_t n = 0; n < op.at("O").size(); ++n) {
      const Json& result = op.at("O").at(n);
      if (id_of(result) == 0) continue;
      const Names* overwritten = n == 0 ? overwritten_by(op) : nullptr;
      const Names& variables = overwritten != nullptr ? values_[id_of(result)] = *overwritten
                                                      : define_unnamed(id_of(result), result.at("TT"), stem);
      // Branches and loops have any number of results, which share a slot.
      Names& slot = operation.outputs[operation.blocks.empty() ? std::to_string(n) : "0"];
      slot.insert(slot.end(), variables.begin(), variables.end());
    }
    if (operation.type == "pd_op.round") operation.attributes[kTiesToEven] = version_ > 1;
    if (operation.type == "pd_op.while") {
      const Names operands = operands_of(op);
      operation.inputs = {{"0", Names(1, operands.at(0))}, {"1", Names(operands.begin() + 1, operands.end())}};
    }
    return operation;
  }

  int64_t version_;
  Model model_;
  std::map<int64_t, Names> values_ = {{0, {}}};
  std::multimap<int64_t, Fetch> fetches_;
  std::set<std::string> parameters_;
  std::set<std::string> taken_;
};

}  // namespace

Model read_pir(std::string_view text) try {
  // The parser does not recurse. A callback that limited its depth would make it quadratic in the operators.
  const Json json = Json::parse(text);
  if (!json.contains("base_code") || json.at("base_code").value("magic", "") != "pir") {
    refuse("it is JSON, but not a Paddle program");
  }
  const Json& base = json.at("base_code");
  return Reader(base.contains("version") ? whole_of(base.at("version")) : 1).read(json.at("program"));
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  refuse("it is damaged or cut short: {}", message.substr(message.find(' ') + 1, 160));
} catch (const std::out_of_range&) {
  refuse("it is damaged: an operator lacks an operand");
}

}  // namespace tdsl::paddle
