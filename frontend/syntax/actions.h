// What the grammar does with what it matches: builds the tree, and words the errors.
#pragma once

#include <string>
#include <vector>

#include "frontend/syntax/lexer.h"

namespace tdsl::syntax {

/// How deep expressions may nest, and how many operators may stand between a statement and one of its operands.
/// Together they bound every recursion over the tree.
inline constexpr int kMaxNesting = 100;
inline constexpr int kMaxChain = 2000;

/// Abandons the statement or declaration that is being read.
struct SyntaxError {
  Span span;
  std::string message;
  std::string help;
};

inline constexpr const char* kBinder = "a binder, such as `i: N`";

/// `found` stands where the grammar needs `expected`.
SyntaxError unexpected(const Token* found, const std::string& expected);
SyntaxError too_long(Span span);

struct Arguments {
  std::vector<Name> labels;
  std::vector<Expr> values;
};

/// Operands with the operators between them, before precedence is applied.
struct Chain {
  std::vector<Expr> operands;
  std::vector<const Token*> operators;
};

struct Braces {
  Span span;
  /// One without names is a bare expression.
  std::vector<Statement> items;
  /// If not, a mistake has been reported and items may be missing.
  bool is_whole = true;
};

Name name_of(const Token* token);
/// A number, a string, a name, `true` or `false`.
Expr atom(const Token* token);
/// `number` after a minus sign, which is how the least `i64` can be written.
Expr negative_number(const Token* number);

/// Makes `expr` the first operand of a new node that takes its place.
void wrap(Expr& expr, Expr::Kind kind, Name word = {});
void begin_method(Expr& receiver, const Token* verb);
/// Throws if `expr` ends in too many indices and members.
void check_suffixes(const Expr& expr);
void add_arguments(Expr& call, Arguments arguments);
/// Unary operators before one operand.
Expr fold_prefixes(Chain chain);
Expr fold_binary(Chain chain);
/// The operands are condition, arm, condition, arm and so on, and the last arm.
Expr fold_conditional(Chain chain);

DType element_type(const Token* name);

Expr make_block(Braces braces);
std::vector<Statement> make_body(Braces braces);
std::vector<Statement> make_directives(Braces braces);
void name_module(Program& program, const Token* name);

// Looking ahead.
/// The statement at `token` has a `=` outside brackets.
bool starts_binding(const Token* token);
/// `name[...](`
bool starts_binders(const Token* token);
/// The same, of a `scan` or `fold`.
bool starts_loop(const Token* token);
/// Where to go on after a mistake in the statement that starts at `token`.
const Token* end_of_statement(const Token* token);

}  // namespace tdsl::syntax
