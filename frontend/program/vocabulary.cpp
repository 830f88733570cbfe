#include "frontend/program/vocabulary.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "tdsl/compute.h"

namespace tdsl::syntax {
namespace {

Value multiply_matrices(Value a, Value b) { return call("matmul", {{"", a}, {"", b}}); }

// clang-format off
constexpr BinaryOperator kBinaryOperators[] = {
    {"||", Precedence::Or,         tdsl::operator||},
    {"&&", Precedence::And,        tdsl::operator&&},
    {"==", Precedence::Comparison, tdsl::operator==},
    {"!=", Precedence::Comparison, tdsl::operator!=},
    {"<",  Precedence::Comparison, tdsl::operator<},
    {"<=", Precedence::Comparison, tdsl::operator<=},
    {">",  Precedence::Comparison, tdsl::operator>},
    {">=", Precedence::Comparison, tdsl::operator>=},
    {"|",  Precedence::BitOr,      tdsl::operator|},
    {"^",  Precedence::BitXor,     tdsl::operator^},
    {"&",  Precedence::BitAnd,     tdsl::operator&},
    {"<<", Precedence::Shift,      tdsl::operator<<},
    {">>", Precedence::Shift,      tdsl::operator>>},
    {"++", Precedence::Join,       join},
    {"+",  Precedence::Sum,        tdsl::operator+},
    {"-",  Precedence::Sum,        tdsl::operator-},
    {"*",  Precedence::Product,    tdsl::operator*},
    {"/",  Precedence::Product,    tdsl::operator/},
    {"%",  Precedence::Product,    tdsl::operator%},
    {"@",  Precedence::Product,    multiply_matrices},
};
// clang-format on

constexpr Reduction kReductions[] = {
    {"sum", sum_over},
    {"prod", prod_over},
    {"max", max_over},
    {"min", min_over},
    {"any", any_over},
    {"all", all_over},
    {"argmax", argmax_over, true},
    {"argmin", argmin_over, true},
};

Parameter optional(std::string name, std::string default_text = "", std::vector<std::string> words = {}) {
  Parameter parameter{std::move(name), Parameter::Role::OptionalOperand};
  parameter.default_text = std::move(default_text);
  parameter.words = std::move(words);
  parameter.required = false;
  return parameter;
}

}  // namespace

const BinaryOperator* find_binary(std::string_view symbol) {
  for (const BinaryOperator& op : kBinaryOperators) {
    if (op.symbol == symbol) return &op;
  }
  return nullptr;
}

Value apply_unary(std::string_view symbol, Value operand) {
  if (symbol == "-") return -operand;
  return symbol == "!" ? !operand : ~operand;
}

std::span<const Reduction> reductions() { return kReductions; }

const Reduction* find_reduction(std::string_view name) {
  for (const Reduction& reduction : kReductions) {
    if (reduction.name == name) return &reduction;
  }
  return nullptr;
}

Value named_constant(std::string_view name) {
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (name == "pi") return std::numbers::pi;
  const std::optional<DType> type = dtype_named(name);
  return type ? Value(*type) : none;
}

const std::vector<OperatorInfo>& builtin_functions() {
  static const std::vector<OperatorInfo> kFunctions = [] {
    std::vector<OperatorInfo> functions = {
        {"shape", {{"x"}}},
        {"load", {{"path"}, optional("key")}},
        {"require", {{"value"}, {"condition"}, {"message"}}},
        {"reduce_axis", {{"lo"}, optional("hi")}},
    };
    for (int type = 0; type <= static_cast<int>(boolean); ++type) {
      functions.push_back({std::string(name_of(static_cast<DType>(type))), {{"x"}}});
    }
    return functions;
  }();
  return kFunctions;
}

const DirectiveInfo* find_method(std::string_view name) {
  static const DirectiveInfo kAxis = {{"axis", {{"position"}}}, "axis", DirectiveInfo::Gives::OneLoop};
  return name == kAxis.name ? &kAxis : find_directive(name);
}

const OperatorInfo& scatter_signature() {
  static const OperatorInfo kScatter = {
      "scatter",
      {{"base"}, {"indices"}, {"update"}, optional("combine", "", {"sum", "prod", "max", "min", "any", "all"})}};
  return kScatter;
}

const OperatorInfo* find_signature(const std::vector<OperatorInfo>& signatures, std::string_view name) {
  for (const OperatorInfo& signature : signatures) {
    if (signature.name == name) return &signature;
  }
  return nullptr;
}

bool is_variadic(const OperatorInfo& signature) {
  return !signature.parameters.empty() && signature.parameters.back().name.ends_with("...");
}

LoopParts parts_of_loop(const Expr& loop) {
  LoopParts parts;
  for (size_t n = 0; n + 1 < loop.operands.size(); ++n) {
    if (loop.labels[n].text == kWhile) {
      parts.condition = &loop.operands[n];
    } else {
      parts.states.push_back(&loop.labels[n]);
      parts.initial.push_back(&loop.operands[n]);
    }
  }
  return parts;
}

int position_in(const Expr& expr) {
  return static_cast<int>(
      std::clamp<int64_t>(expr.whole, -std::numeric_limits<int>::max(), std::numeric_limits<int>::max()));
}

}  // namespace tdsl::syntax
