// Text to tokens. Brackets are paired here, so line ends can be told from continuations and the grammar can look past
// a bracket in one step.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/program/reporter.h"

namespace tdsl::syntax {

struct Token {
  enum class Kind : uint8_t {
    Name,
    Integer,
    Float,
    String,
    Symbol,   ///< Punctuation, an operator or a reserved word.
    LineEnd,  ///< One that ends a statement; the others are dropped, with spaces and comments.
    End,
    Invalid,  ///< It has been reported.
  };

  Kind kind;
  Span span;
  std::string_view spelling;
  /// For an opening bracket, how many tokens later it closes.
  int length = 0;

  bool is(std::string_view symbol) const { return kind == Kind::Symbol && spelling == symbol; }
  bool is_terminator() const { return kind == Kind::LineEnd || is(";"); }
  bool is_closing() const { return is(")") || is("]") || is("}"); }
  bool ends_operand() const {
    return kind == Kind::Symbol ? is_closing() || is("true") || is("false") : kind != Kind::LineEnd;
  }
  bool starts_declaration() const { return is("module") || is("const") || is("fn") || is("def") || is("schedule"); }
  /// The token after this one or, for an opening bracket, after its partner.
  const Token* skip() const { return this + length + 1; }

  /// Of a name or string, without quotes and escapes.
  std::string text() const;
};

/// The tokens of `text`, which is source number `source`; the last is `End`. Throws what has been reported if the
/// brackets do not pair, since nothing after that would be understood.
std::vector<Token> tokenize(std::string_view text, uint32_t source, Reporter& reporter);

}  // namespace tdsl::syntax
