#include "frontend/syntax/actions.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>

#include "frontend/program/visit.h"
#include "frontend/program/vocabulary.h"

namespace tdsl::syntax {
namespace {

using Kind = Expr::Kind;

/// Words from other languages, and what this one has in their place.
constexpr std::pair<std::string_view, std::string_view> kHabits[] = {
    {"return", "a def gives the names after its `->`, and a block its last expression"},
    {"for", "write a compute, `y[i: N] = ...`, a reduction, `sum[k: K](...)`, or a `scan`"},
    {"while", "write `fold[t: T](x = x0, while = x < 9) { ... }`"},
    {"let", "bind a name with `name = value` alone"},
    {"var", "bind a name with `name = value` alone"},
    {"and", "write `&&`"},
    {"or", "write `||`"},
    {"not", "write `!`"},
    {"elif", "write `else if`"},
};

constexpr std::pair<std::string_view, std::string_view> kTypeHabits[] = {
    {"float", "f32"}, {"double", "f64"}, {"half", "f16"}, {"int", "i32"}, {"long", "i64"}, {"boolean", "bool"}};

std::string description(const Token& token) {
  if (token.kind == Token::Kind::LineEnd) return "the end of the line";
  if (token.kind == Token::Kind::End) return "the end of the file";
  if (token.kind == Token::Kind::String) return "a string";
  return token.kind == Token::Kind::Name ? backquoted(token.text()) : fmt::format("`{}`", token.spelling);
}

Expr number(const Token& token, bool negative) {
  std::string_view digits = token.spelling;
  if (token.kind == Token::Kind::Float) {
    double real = 0;
    if (std::from_chars(digits.begin(), digits.end(), real).ec != std::errc()) {
      throw SyntaxError{token.span, fmt::format("{} is outside the range of f64", digits)};
    }
    return {.kind = Kind::Float, .span = token.span, .real = negative ? -real : real};
  }
  const int base = digits.starts_with("0x") ? 16 : 10;
  if (base == 16) digits.remove_prefix(2);
  uint64_t magnitude = 0;
  const uint64_t limit = uint64_t{std::numeric_limits<int64_t>::max()} + (negative ? 1 : 0);
  if (std::from_chars(digits.begin(), digits.end(), magnitude, base).ec != std::errc() || magnitude > limit) {
    throw SyntaxError{token.span, fmt::format("{} is too large for i64", token.spelling),
                      "whole numbers are exact to i64; for a float, add `.0`"};
  }
  return {
      .kind = Kind::Integer, .span = token.span, .whole = static_cast<int64_t>(negative ? 0 - magnitude : magnitude)};
}

/// Whether any path down from `expr` passes more than `height` operators.
bool exceeds(const Expr& expr, int height) {
  if (height < 0) return true;
  bool found = false;
  for_each_part(expr, [&](const Expr& part) { found = found || exceeds(part, height - 1); });
  return found;
}

Precedence precedence_of(const Token* op) { return find_binary(op->spelling)->precedence; }

/// Joins the operands from `next` on, for as long as the operators between them are at least as tight as `loosest`.
Expr climb(Chain& chain, size_t& next, Precedence loosest) {
  Expr left = std::move(chain.operands[next]);
  const Token* previous = nullptr;
  while (next < chain.operators.size() && precedence_of(chain.operators[next]) >= loosest) {
    const Token* op = chain.operators[next++];
    const Precedence precedence = precedence_of(op);
    if (previous != nullptr && precedence == Precedence::Comparison && precedence_of(previous) == precedence) {
      throw SyntaxError{op->span, "comparisons cannot be chained", "write `a < b && b < c`"};
    }
    previous = op;
    wrap(left, Kind::Binary, name_of(op));
    left.operands.push_back(climb(chain, next, static_cast<Precedence>(static_cast<int>(precedence) + 1)));
    left.span.end = left.operands.back().span.end;
  }
  return left;
}

}  // namespace

SyntaxError unexpected(const Token* found, const std::string& expected) {
  SyntaxError error{found->span, fmt::format("expected {}, found {}", expected, description(*found))};
  const Token* before = expected == "a declaration" ? found : found - 1;
  for (const auto& [word, help] : kHabits) {
    if (found->spelling == word || before->spelling == word) error.help = help;
  }
  const bool is_word = found->kind == Token::Kind::Symbol && found->spelling[0] >= 'a' && found->spelling[0] <= 'z';
  if (expected == "`else`") {
    error.help = "an `if` is an expression, so it needs both arms";
  } else if (expected == kBinder) {
    error.help = "a tensor is defined whole; to change some of its elements, write a `scatter`";
  } else if (is_word && (expected == "a name" || found[1].is("="))) {
    error.help = fmt::format("`{}` is reserved; to use it as a name, put it in backquotes", found->spelling);
  } else if (found->is("const") || found->is("fn") || found->is("def") || found->is("schedule")) {
    error.help = fmt::format("`{}` starts a declaration, which stands outside every def", found->spelling);
  } else if (before->kind == Token::Kind::LineEnd &&
             (find_binary(found->spelling) != nullptr || found->is("?") || found->is(":"))) {
    error.help = "to continue a statement, put the operator at the end of the line before";
  } else if (expected == "a declaration") {
    error.help = "a file holds `module`, `import`, `const`, `fn`, `def` and `schedule` declarations";
  }
  return error;
}

SyntaxError too_long(Span span) {
  return {span, fmt::format("this expression is too long: the limit is {} operators in a row", kMaxChain),
          "name some of the parts in statements of their own"};
}

Name name_of(const Token* token) { return {token->text(), token->span}; }

Expr atom(const Token* token) {
  switch (token->kind) {
    case Token::Kind::Name: return {.kind = Kind::Name, .span = token->span, .word = name_of(token)};
    case Token::Kind::String: return {.kind = Kind::Text, .span = token->span, .word = name_of(token)};
    case Token::Kind::Symbol: return {.kind = Kind::Boolean, .span = token->span, .whole = token->is("true") ? 1 : 0};
    default: return number(*token, false);
  }
}

Expr negative_number(const Token* token) { return number(*token, true); }

void wrap(Expr& expr, Kind kind, Name word) {
  Expr outer{.kind = kind, .span = expr.span, .word = std::move(word)};
  outer.operands.reserve(2);
  outer.operands.push_back(std::move(expr));
  expr = std::move(outer);
}

void begin_method(Expr& receiver, const Token* verb) {
  if (!verb[1].is("(")) {
    throw SyntaxError{verb->span, fmt::format("values have no member named {}", backquoted(verb->text())),
                      "a tuple's members are `t.0`, `t.1` and so on; a tensor's shape is `shape(x)`"};
  }
  wrap(receiver, Kind::Method, name_of(verb));
}

void check_suffixes(const Expr& expr) {
  const Expr* base = &expr;
  for (int count = 0; base->kind == Kind::Index || base->kind == Kind::Member || base->kind == Kind::Method; ++count) {
    if (count == kMaxNesting) throw too_long(expr.span);
    base = base->operands.data();
  }
}

void add_arguments(Expr& call, Arguments arguments) {
  call.labels.resize(call.operands.size());
  for (Name& label : arguments.labels) call.labels.push_back(std::move(label));
  for (Expr& value : arguments.values) call.operands.push_back(std::move(value));
}

Expr fold_prefixes(Chain chain) {
  Expr result = std::move(chain.operands[0]);
  for (auto op = chain.operators.rbegin(); op != chain.operators.rend(); ++op) {
    wrap(result, Kind::Unary, name_of(*op));
    result.span.begin = (*op)->span.begin;
  }
  return result;
}

Expr fold_binary(Chain chain) {
  size_t next = 0;
  return climb(chain, next, Precedence::Or);
}

Expr fold_conditional(Chain chain) {
  Expr result = std::move(chain.operands.back());
  for (size_t n = chain.operators.size(); n-- > 0;) {
    Expr outer = std::move(chain.operands[2 * n]);
    wrap(outer, Kind::Conditional, name_of(chain.operators[n]));
    outer.span.end = result.span.end;
    outer.operands.push_back(std::move(chain.operands[2 * n + 1]));
    outer.operands.push_back(std::move(result));
    result = std::move(outer);
  }
  if (exceeds(result, kMaxChain)) throw too_long(result.span);
  return result;
}

DType element_type(const Token* name) {
  std::string text = name->text();
  if (const std::optional<DType> type = dtype_named(text)) return *type;
  SyntaxError error{name->span, fmt::format("{} is not an element type", backquoted(text)),
                    "the element types are f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 and bool"};
  for (const auto& [habit, ours] : kTypeHabits) {
    if (text == habit) text = ours;
  }
  for (const std::string_view stem : {"float", "uint", "int"}) {
    if (const size_t at = text.find(stem); at != std::string::npos) text.erase(at + 1, stem.size() - 1);
  }
  if (dtype_named(text)) error.help = fmt::format("did you mean `{}`?", text);
  throw error;
}

Expr make_block(Braces braces) {
  Expr block{.kind = Kind::Block};
  if (!braces.is_whole) return block;
  if (braces.items.empty() || !braces.items.back().names.empty()) {
    const Span span = braces.items.empty() ? braces.span : braces.items.back().names[0].span;
    throw SyntaxError{span, "a block must end with an expression, which is its value", "write `{ t = x * x; t + 1 }`"};
  }
  block.operands.push_back(std::move(braces.items.back().value));
  braces.items.pop_back();
  block.statements = make_body(std::move(braces));
  return block;
}

std::vector<Statement> make_body(Braces braces) {
  for (const Statement& item : braces.items) {
    if (!braces.is_whole || !item.names.empty()) continue;
    throw SyntaxError{item.value.span, "this value is given no name",
                      item.value.kind == Kind::Method ? "a directive belongs in a `schedule` block"
                                                      : "a statement has the form `name = value`"};
  }
  return std::move(braces.items);
}

std::vector<Statement> make_directives(Braces braces) {
  for (const Statement& item : braces.items) {
    if (!braces.is_whole || (item.value.kind == Kind::Method && !item.binders && !item.type)) continue;
    throw SyntaxError{item.value.span, "expected a directive", "a directive has the form `io, ii = y.split(i, 8)`"};
  }
  return std::move(braces.items);
}

void name_module(Program& program, const Token* name) {
  if (!program.module.empty())
    throw SyntaxError{name->span, "the module is already named " + backquoted(program.module)};
  program.module = name->text();
}

const Token* end_of_statement(const Token* token) {
  while (token->kind != Token::Kind::End && !token->is_terminator() && !token->is_closing()) token = token->skip();
  return token;
}

bool starts_binding(const Token* token) {
  for (const Token* end = end_of_statement(token); token != end; token = token->skip()) {
    if (token->is("=")) return true;
  }
  return false;
}

bool starts_binders(const Token* token) {
  return token->kind == Token::Kind::Name && token[1].is("[") && token[1].skip()->is("(");
}

bool starts_loop(const Token* token) {
  return starts_binders(token) && (token->text() == "scan" || token->text() == "fold");
}

}  // namespace tdsl::syntax
