// Making and walking syntax.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tdsl/function_ref.h"
#include "tdsl/program.h"

namespace tdsl::driver::quantization {

using syntax::Expr;

Expr name_expr(const std::string& name);
Expr whole_expr(int64_t number);
Expr real_expr(float number);
/// `load` of an array that the program holds in memory.
Expr load_expr(const std::string& key);
Expr call_expr(std::string_view function, std::vector<Expr> operands,
               const std::vector<std::pair<std::string, int64_t>>& options = {});

/// The expressions directly inside, with the values of a block's statements. Shapes and ranges are left out.
template <class Syntax>
std::vector<Syntax*> parts_of(Syntax& expr) {
  std::vector<Syntax*> parts;
  for (auto& statement : expr.statements) parts.push_back(&statement.value);
  for (auto& operand : expr.operands) parts.push_back(&operand);
  return parts;
}

/// Calls `visit` on every expression of the program, parts before wholes.
void for_each_expr(Program& program, FunctionRef<void(Expr&)> visit);

/// The key of a `load` in a program that `self_contained` gave; null for any other expression.
const std::string* loaded_key(const Expr& expr);

/// Hands out names that nothing else has.
class NameSupply {
 public:
  /// It avoids the program's names, and the keys of its weights.
  explicit NameSupply(Program program);
  std::string fresh(const std::string& wanted);

 private:
  std::set<std::string> taken_;
};

/// The program made fit to edit: it holds every array that it loads, it has no schedule, and none of its functions
/// hides an operator that the edits call.
Program self_contained(Program program);

}  // namespace tdsl::driver::quantization
