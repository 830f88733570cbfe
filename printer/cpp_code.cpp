#include "printer/cpp_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "printer/cpp_names.h"
#include "printer/layout.h"

namespace tdsl::printer {
namespace {

using Form = Code::Form;

constexpr int kUnary = 1;
/// C++'s binary operators, tightest first, with a space on both sides of each.
constexpr std::string_view kLevels[] = {
    " * / % ", " + - ", " << >> ", " < <= > >= ", " == != ", " & ", " ^ ", " | ", " && ", " || "};

int looseness_of(std::string_view symbol) {
  const std::string word = fmt::format(" {} ", symbol);
  const auto holds = [&](std::string_view level) { return level.find(word) != std::string_view::npos; };
  return kUnary + 1 + static_cast<int>(std::ranges::find_if(kLevels, holds) - std::begin(kLevels));
}

Code plain(std::string text) {
  const int looseness = text.starts_with('-') ? kUnary : 0;
  return {std::move(text), Form::Plain, looseness};
}

Code enclosed(const std::string& open, const Codes& items, std::string_view close, Form form) {
  std::vector<std::string> texts;
  int height = 0;
  for (const Code& item : items) {
    texts.push_back(item.looseness > kUnary ? group(item.text) : item.text);
    height = std::max(height, item.height);
  }
  return {enclose(open, texts, close), form, 0, height + 1};
}

Code as_value(const Code& code) { return code.form == Form::Plain ? call_code("Value", {code}) : without_braces(code); }

std::string within(const Code& code, int loosest) {
  if (code.looseness > loosest) return "(" + group(code.text) + ")";
  return code.looseness > kUnary && code.looseness != loosest ? group(code.text) : code.text;
}

bool is_none(const Code& code) { return code.text == "none"; }

}  // namespace

Code integer_code(int64_t number) {
  return plain(number == std::numeric_limits<int64_t>::min() ? "INT64_MIN" : std::to_string(number));
}

Code float_code(double number) {
  if (std::isnan(number)) return plain("kNan");
  if (std::isinf(number)) return plain(number < 0 ? "-kInf" : "kInf");
  return plain(float_literal(number));
}

Code string_code(std::string_view text) { return plain(cpp_string(text)); }

Code type_code(DType type) { return plain(type == boolean ? "boolean" : std::string(name_of(type))); }

Code braced(const Codes& items) { return enclosed("{", items, "}", Form::Braces); }

/// `{x}` may be a copy of `x`, and `{}` may be taken for an operator's options.
Code list_code(const Codes& items) {
  const bool is_clear = items.size() > 1 || (items.size() == 1 && items[0].form == Form::Plain);
  return is_clear ? braced(items) : without_braces(braced(items));
}

Code without_braces(const Code& code) { return code.form == Form::Braces ? call_code("list", {code}) : code; }

Codes without_trailing_none(Codes arguments) {
  while (!arguments.empty() && is_none(arguments.back())) arguments.pop_back();
  return arguments;
}

Code call_code(const std::string& function, const Codes& arguments) {
  return enclosed(function + "(", arguments, ")", Form::Value);
}

Code postfix_code(const Code& object, std::string_view suffix, const Codes& arguments) {
  Code code = call_code(std::string(suffix), arguments);
  code.text.insert(0, within(as_value(object), 0));
  code.height = std::max(code.height, object.height + 1);
  return code;
}

Code unary_code(std::string_view symbol, const Code& operand) {
  if (symbol == "-" && (operand.text == "kInf" || operand.text == "kPi")) return plain("-" + operand.text);
  const Code value = as_value(operand);
  const bool would_merge = symbol == "-" && value.text.starts_with('-');
  return {std::string(symbol) + within(value, would_merge ? 0 : kUnary), Form::Value, kUnary, value.height + 1};
}

Code binary_code(std::string_view symbol, const Code& left, const Code& right) {
  if (symbol == "@") return call_code("matmul", {left, right});
  if (symbol == "++") return call_code("join", {left, right});
  const Code b = without_braces(right);
  const Code a = b.form == Form::Plain ? as_value(left) : without_braces(left);
  const int looseness = looseness_of(symbol);
  const std::string second = b.looseness >= looseness ? within(b, 0) : within(b, looseness);
  return {fmt::format("{} {}{}{}", within(a, looseness), symbol, kSoftSpace, second), Form::Value, looseness,
          std::max(a.height, b.height) + 1};
}

Code operator_code(const OperatorInfo& signature, Codes arguments) {
  Codes operands;
  Codes options;
  for (size_t n = 0; n < arguments.size(); ++n) {
    Code& argument = arguments[n];
    if (signature.parameters[n].role != Parameter::Role::Option) {
      operands.push_back(std::move(argument));
    } else if (!is_none(argument)) {
      argument.text.insert(0, fmt::format(".{} = ", signature.parameters[n].name));
      options.push_back(std::move(argument));
    }
  }
  operands = without_trailing_none(std::move(operands));
  // On numbers alone, C's function of the same name would be called.
  const auto is_plain = [](const Code& code) { return code.form == Form::Plain; };
  if (!operands.empty() && options.empty() && std::ranges::all_of(operands, is_plain))
    operands[0] = as_value(operands[0]);
  if (!options.empty()) operands.push_back(braced(options));
  return call_code(signature.name, operands);
}

}  // namespace tdsl::printer
