#include "tensor/ops/signature.h"

#include <algorithm>
#include <charconv>

#include "tensor/ir/fail.h"

namespace tdsl {
namespace ops {
namespace {

std::vector<std::string> pieces(std::string_view text, char separator) {
  std::vector<std::string> result;
  while (!text.empty()) {
    const size_t first = text.find_first_not_of(' ');
    const size_t end = std::min(text.find(separator), text.size());
    result.emplace_back(text.substr(first, end - first));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

Parameter parse_parameter(const std::string& text, bool is_option) {
  const size_t end = text.find_first_of("?=");
  Parameter parameter{.name = text.substr(0, end), .required = end == std::string::npos};
  if (!parameter.required) parameter.default_text = text.substr(end + 1);
  if (parameter.default_text.find('|') != std::string::npos) {
    parameter.words = pieces(parameter.default_text, '|');
    parameter.default_text = parameter.words.front();
  }
  if (is_option) {
    parameter.role = Parameter::Role::Option;
  } else if (!parameter.required) {
    parameter.role = Parameter::Role::OptionalOperand;
  }
  return parameter;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

OperatorInfo parse_signature(std::string_view signature) {
  const size_t open = signature.find('(');
  OperatorInfo info{.name = std::string(signature.substr(0, open))};
  bool is_option = false;
  for (const std::string& group : pieces(signature.substr(open + 1, signature.size() - open - 2), ';')) {
    for (const std::string& text : pieces(group, ',')) info.parameters.push_back(parse_parameter(text, is_option));
    is_option = true;
  }
  return info;
}

Value default_of(const Parameter& parameter) {
  const std::string& text = parameter.default_text;
  if (text.empty()) return none;
  if (!parameter.words.empty()) return text;
  if (text == "true" || text == "false") return text == "true";
  if (const auto type = dtype_named(text)) return *type;
  if (const auto number = parse_number<int64_t>(text)) return *number;
  const auto number = parse_number<double>(text);
  ensure(number.has_value(), "a default is a number, a truth value, a type or a word");
  return number.value_or(0);
}

}  // namespace ops

std::string OperatorInfo::signature() const {
  std::string text = name + "(";
  for (const Parameter& parameter : parameters) {
    if (text.back() != '(') text += ", ";
    text += parameter.name;
    if (!parameter.default_text.empty()) {
      text += "=" + parameter.default_text;
    } else if (!parameter.required) {
      text += '?';
    }
    for (size_t i = 1; i < parameter.words.size(); ++i) text += "|" + parameter.words[i];
  }
  return text + ")";
}

}  // namespace tdsl
