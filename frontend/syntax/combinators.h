// Spirit X3 parsers and directives for a stream of tokens.
#pragma once

#include <fmt/core.h>

#include <boost/spirit/home/x3.hpp>

#include "frontend/syntax/actions.h"

namespace tdsl::syntax {

namespace x3 = boost::spirit::x3;
using Cursor = const Token*;

struct ParseState {
  Program& program;
  Reporter& reporter;
  int nesting = 0;
};

template <class Context>
ParseState& state_of(const Context& context) {
  return x3::get<ParseState>(context);
}

/// One token that passes a test. Its attribute is the token.
struct TokenParser : x3::parser<TokenParser> {
  using attribute_type = Cursor;
  static constexpr bool has_attribute = true;

  template <class Context, class RuleContext, class Attribute>
  bool parse(Cursor& first, Cursor, const Context&, RuleContext&, Attribute& attribute) const {
    if (!test(*first)) return false;
    if constexpr (std::same_as<Attribute, Cursor>) attribute = first;
    ++first;
    return true;
  }

  const char* description;
  bool (*test)(const Token&);
};

/// One symbol or reserved word, with no attribute.
struct SymbolParser : x3::parser<SymbolParser> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  template <class Context, class RuleContext, class Attribute>
  bool parse(Cursor& first, Cursor, const Context&, RuleContext&, Attribute&) const {
    if (!first->is(symbol)) return false;
    ++first;
    return true;
  }

  std::string_view symbol;
  /// What else could have stood here, for the message if neither does.
  std::string_view alternative = {};
};

constexpr SymbolParser operator""_t(const char* symbol, size_t size) { return {{}, {symbol, size}}; }
/// The bracket that ends a list.
constexpr SymbolParser closing(std::string_view bracket) { return {{}, bracket, ","}; }

/// Consumes nothing, and matches if the tokens ahead pass a test. With these the grammar never backtracks far.
struct Ahead : x3::parser<Ahead> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  template <class Context, class RuleContext, class Attribute>
  bool parse(Cursor& first, Cursor, const Context&, RuleContext&, Attribute&) const {
    return test(first);
  }

  bool (*test)(Cursor);
  const char* description = "";
};

constexpr Ahead ahead(bool (*test)(Cursor), const char* description = "") { return {{}, test, description}; }

/// A directive whose `Around::parse(first, state, value, subject)` decides how its subject runs.
template <class Around, class Subject>
struct Directive : x3::unary_parser<Subject, Directive<Around, Subject>> {
  using x3::unary_parser<Subject, Directive>::unary_parser;
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  template <class Context, class RuleContext, class Attribute>
  bool parse(Cursor& first, Cursor last, const Context& context, RuleContext& value, Attribute&) const {
    return Around::parse(first, state_of(context), value,
                         [&] { return this->subject.parse(first, last, context, value, x3::unused); });
  }
};

template <class Around>
struct DirectiveMaker {
  template <class Subject>
  constexpr Directive<Around, Subject> operator[](const Subject& subject) const {
    return {subject};
  }
};

/// Gives the rule's value the span of everything from the subject's first token to its last.
struct Spanned {
  static bool parse(Cursor& first, ParseState&, auto& value, auto subject) {
    const Cursor start = first;
    if (!subject()) return false;
    value.span = spanning(start->span, first[-1].span);
    return true;
  }
};

/// Makes the span of the rule's value end where the subject does.
struct Extended {
  static bool parse(Cursor& first, ParseState&, auto& value, auto subject) {
    if (!subject()) return false;
    value.span.end = first[-1].span.end;
    return true;
  }
};

/// One more level of nesting, within the limit.
struct Nested {
  static bool parse(Cursor& first, ParseState& state, auto&, auto subject) {
    if (++state.nesting > kMaxNesting) {
      throw SyntaxError{first->span, fmt::format("expressions are nested more than {} deep", kMaxNesting),
                        "name some of the parts in statements of their own"};
    }
    const bool matched = subject();
    --state.nesting;
    return matched;
  }
};

/// Reports a mistake in a statement, and goes on after it.
struct Recovering {
  static bool parse(Cursor& first, ParseState& state, auto&, auto subject) {
    const Cursor start = first;
    if (start->kind == Token::Kind::End || start->is_closing()) return false;
    const int nesting = state.nesting;
    SyntaxError error;
    try {
      return subject();
    } catch (const x3::expectation_failure<Cursor>& failure) {
      error = unexpected(failure.where(), failure.which());
      if (failure.where()->kind == Token::Kind::Invalid) error.message.clear();
    } catch (const SyntaxError& thrown) {
      error = thrown;
    }
    if (!error.message.empty()) {
      Diagnostic& diagnostic = state.reporter.report(error.span, error.message);
      if (!error.help.empty()) diagnostic.help = {error.help};
    }
    state.nesting = nesting;
    first = end_of_statement(start);
    return true;
  }
};

inline constexpr DirectiveMaker<Spanned> spanned;
inline constexpr DirectiveMaker<Extended> extended;
inline constexpr DirectiveMaker<Nested> nested;
inline constexpr DirectiveMaker<Recovering> recovering;

/// A semantic action from a function of the rule's value and the parser's attribute.
template <class Function>
constexpr auto with(Function function) {
  return [function](auto& context) { function(x3::_val(context), std::move(x3::_attr(context))); };
}

}  // namespace tdsl::syntax

// What `expectation_failure::which` says of each.
template <>
struct boost::spirit::x3::get_info<tdsl::syntax::TokenParser> {
  std::string operator()(const tdsl::syntax::TokenParser& parser) const { return parser.description; }
};

template <>
struct boost::spirit::x3::get_info<tdsl::syntax::Ahead> {
  std::string operator()(const tdsl::syntax::Ahead& parser) const { return parser.description; }
};

template <>
struct boost::spirit::x3::get_info<tdsl::syntax::SymbolParser> {
  std::string operator()(const tdsl::syntax::SymbolParser& parser) const {
    return parser.alternative.empty() ? fmt::format("`{}`", parser.symbol)
                                      : fmt::format("`{}` or `{}`", parser.alternative, parser.symbol);
  }
};

template <class Subject, class Action>
struct boost::spirit::x3::get_info<boost::spirit::x3::action<Subject, Action>> {
  std::string operator()(const action<Subject, Action>& parser) const { return what(parser.subject); }
};
