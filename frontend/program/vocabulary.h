// The words and symbols that the language itself defines, as opposed to the registry's operators.
#pragma once

#include <span>
#include <string_view>

#include "tdsl/registry.h"
#include "tdsl/syntax.h"

namespace tdsl::syntax {

/// From loosest to tightest.
enum class Precedence : uint8_t {
  Conditional,
  Or,
  And,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Join,
  Sum,
  Product,
  Unary,
  Postfix,
};

struct BinaryOperator {
  std::string_view symbol;
  Precedence precedence;
  Value (*apply)(Value, Value);
};

const BinaryOperator* find_binary(std::string_view symbol);
Value apply_unary(std::string_view symbol, Value operand);

/// In C++, `<name>_over`.
struct Reduction {
  std::string_view name;
  Value (*apply)(Value, Value);
  /// It gives a position, and so takes one binder.
  bool positional = false;
};

std::span<const Reduction> reductions();
const Reduction* find_reduction(std::string_view name);

/// What an unbound `inf`, `nan`, `pi` or element type stands for; else `none`.
Value named_constant(std::string_view name);

// Signatures, in the registry's terms, of what is called with arguments but is no operator.
/// `shape`, `load`, `require`, `reduce_axis` and the casts.
const std::vector<OperatorInfo>& builtin_functions();
/// A directive, or `axis`, which is written as one and only names a loop. Null if there is none.
const DirectiveInfo* find_method(std::string_view name);
const OperatorInfo& scatter_signature();
const OperatorInfo* find_signature(const std::vector<OperatorInfo>& signatures, std::string_view name);
/// A signature's last parameter takes every further argument if its name ends in "...".
bool is_variadic(const OperatorInfo& signature);

/// The label under which a fold is given its condition.
inline constexpr std::string_view kWhile = "while";
/// The name that drops a member of a tuple.
inline constexpr std::string_view kIgnored = "_";

/// The arguments of a `scan` or `fold`, sorted out.
struct LoopParts {
  std::vector<const Name*> states;
  std::vector<const Expr*> initial;
  const Expr* condition = nullptr;
};
LoopParts parts_of_loop(const Expr& loop);

/// The position in `t.0` or `t.axis(0)`, as the library takes it.
int position_in(const Expr& expr);

}  // namespace tdsl::syntax
