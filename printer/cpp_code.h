// C++ expressions on values, with the parentheses and conversions that they need and no more.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tdsl/registry.h"

namespace tdsl::printer {

struct Code {
  enum class Form : uint8_t {
    Value,
    /// A number, string or type, which becomes a `Value` only where it is passed as one.
    Plain,
    /// A list in braces, which can only be passed.
    Braces,
  };

  std::string text;
  Form form = Form::Value;
  /// C++'s precedence, counting up from a call's 0.
  int looseness = 0;
  int height = 0;
};
using Codes = std::vector<Code>;

Code integer_code(int64_t number);
Code float_code(double number);
Code string_code(std::string_view text);
Code type_code(DType type);

/// In braces where every compiler reads that as a list.
Code list_code(const Codes& items);
/// Always in braces, for a parameter that is a `std::vector` or a `std::initializer_list`.
Code braced(const Codes& items);
Code without_braces(const Code& code);
Codes without_trailing_none(Codes arguments);

Code call_code(const std::string& function, const Codes& arguments);
/// `object`, then `suffix`, then the arguments in parentheses.
Code postfix_code(const Code& object, std::string_view suffix, const Codes& arguments);
Code unary_code(std::string_view symbol, const Code& operand);
/// Any binary operator of the language.
Code binary_code(std::string_view symbol, const Code& left, const Code& right);
/// A function of <tdsl/ops.h>, from one argument for each parameter; `none` for those left out.
Code operator_code(const OperatorInfo& signature, Codes arguments);

}  // namespace tdsl::printer
