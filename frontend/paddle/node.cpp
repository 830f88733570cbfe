// How a mapper reads its operator.
#include <algorithm>
#include <cmath>

#include "frontend/paddle/scope.h"

namespace tdsl::paddle {
namespace {

/// The alternative that is there: the variables of a slot, or an attribute.
struct Setting {
  std::string_view name;
  const Names* variables = nullptr;
  const Attribute* attribute = nullptr;

  explicit operator bool() const { return variables != nullptr || attribute != nullptr; }
};

bool is_empty(const Attribute& attribute) {
  return std::visit(
      [](const auto& value) {
        if constexpr (requires { value.empty(); }) return value.empty();
        return false;
      },
      attribute);
}

Setting find(const Op& op, std::string_view names) {
  for (const std::string_view name : words_of(names, "|")) {
    const auto slot = op.inputs.find(name);
    if (slot != op.inputs.end() && !slot->second.empty()) return {name, &slot->second};
    const auto attribute = op.attributes.find(name);
    if (attribute != op.attributes.end() && !is_empty(attribute->second)) return {name, nullptr, &attribute->second};
  }
  return {names};
}

Terms literals_of(const Setting& setting) {
  return std::visit(
      [&]<class T>(const T& value) -> Terms {
        if constexpr (std::is_same_v<T, std::string>) {
          refuse("its '{}' is text, not a number", setting.name);
        } else if constexpr (std::is_arithmetic_v<T>) {
          return Terms(1, Term(value));
        } else {
          return Terms(value.begin(), value.end());
        }
      },
      *setting.attribute);
}

double known_real(const Term& number, std::string_view names) {
  const Value value = number.value();
  if (const auto truth = value.dtype() == boolean ? value.as_bool() : std::nullopt) return *truth ? 1 : 0;
  if (const auto whole = is_integer(value.dtype()) ? value.as_int() : std::nullopt) return static_cast<double>(*whole);
  if (const std::optional<double> real = value.as_double()) return *real;
  refuse("its '{}' must be known at build time", names);
}

int64_t known_whole(const Term& number, std::string_view names) {
  if (const auto whole = is_integer(number.dtype()) ? number.value().as_int() : std::nullopt) return *whole;
  const double real = known_real(number, names);
  if (real != std::floor(real) || std::abs(real) > 0x1p62)
    refuse("its '{}' must be a whole number, not {}", names, real);
  return static_cast<int64_t>(real);
}

}  // namespace

Builder& Node::builder() const { return step_.scope.conversion().builder; }
const Op& Node::op() const { return step_.op; }
bool Node::has(std::string_view names) const { return static_cast<bool>(find(op(), names)); }

size_t Node::output_count(std::string_view slot) const {
  const auto found = op().outputs.find(slot);
  return found == op().outputs.end() ? 0 : found->second.size();
}

void Node::ignore(std::string_view names) {
  for (const std::string_view name : words_of(names, "|")) step_.read_inputs.emplace(name);
}

Terms Node::inputs(std::string_view names) {
  ignore(names);
  const Setting setting = find(op(), names);
  Terms terms = setting.variables != nullptr ? step_.scope.values_of(*setting.variables) : Terms();
  for (Term& term : terms) {
    if (!step_.widens || !is_tensor(term) || !is_half(term.dtype())) continue;
    step_.half = step_.half.value_or(term.dtype());
    term = widened(builder(), term);
  }
  return terms;
}

Term Node::optional(std::string_view names) {
  const Terms terms = inputs(names);
  if (terms.size() > 1) refuse("its input '{}' has {} variables, not one", names, terms.size());
  return terms.empty() ? Term() : terms[0];
}

Term Node::operator[](std::string_view names) {
  Term term = optional(names);
  if (term.is_none()) refuse("its input '{}' is missing", names);
  return term;
}

Terms Node::numbers(std::string_view names) {
  ignore(names);
  const Setting setting = find(op(), names);
  if (setting.variables == nullptr) return setting ? literals_of(setting) : Terms();
  Terms numbers;
  for (const std::string& name : *setting.variables) {
    const Folded& value = step_.scope[name];
    const Term plain = value.literal.is_none() ? value.term : value.literal;
    const std::optional<int64_t> count = known_size(value.term);
    if (count == 0) continue;
    if (!count || (count != 1 && value.term.rank() != 1)) {
      throw Error(
          fmt::format("its '{}' must be a vector of known length, not {}", setting.name, plain.value().describe()));
    }
    for (const Term& number : count == 1 ? Terms(1, sole(plain)) : plain.items()) {
      // Whole numbers from data meet dimensions, and each other, in one type.
      numbers.push_back(is_integer(number.dtype()) && !number.value().is_untyped() ? cast(i64, number) : number);
    }
  }
  return numbers;
}

Term Node::number(std::string_view names, const Term& otherwise) {
  const Terms all = numbers(names);
  if (all.size() > 1) refuse("its '{}' has {} numbers, not one", names, all.size());
  if (all.empty() && otherwise.is_none()) refuse("its '{}' is missing", names);
  return all.empty() ? otherwise : all[0];
}

bool Node::flag(std::string_view names, bool otherwise) { return known_real(number(names, otherwise), names) != 0; }
int64_t Node::integer(std::string_view names, int64_t otherwise) {
  return known_whole(number(names, otherwise), names);
}
double Node::real(std::string_view names, double otherwise) { return known_real(number(names, otherwise), names); }

Ints Node::integers(std::string_view names, Ints otherwise) {
  Ints wholes;
  for (const Term& number : numbers(names)) wholes.push_back(known_whole(number, names));
  return wholes.empty() ? std::move(otherwise) : wholes;
}

Reals Node::reals(std::string_view names) {
  Reals result;
  for (const Term& number : numbers(names)) result.push_back(known_real(number, names));
  return result;
}

std::string Node::text(std::string_view names, std::string_view otherwise) {
  const Setting setting = find(op(), names);
  if (!setting) return std::string(otherwise);
  const auto* text = std::get_if<std::string>(setting.attribute);
  if (text == nullptr) refuse("its '{}' must be text", setting.name);
  return *text;
}

DType Node::dtype(std::string_view names, DType otherwise) {
  if (const auto* name = std::get_if<std::string>(find(op(), names).attribute)) {
    return *name == "Undefined" || name->starts_with("Undefined(") ? otherwise : element_type(*name);
  }
  const int64_t code = integer(names, -1);
  return code < 0 ? otherwise : element_type(element_name(code));
}

}  // namespace tdsl::paddle
