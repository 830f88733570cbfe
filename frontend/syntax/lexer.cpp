#include "frontend/syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "frontend/program/unicode.h"

namespace tdsl::syntax {
namespace {

using Kind = Token::Kind;

constexpr std::string_view kReserved[] = {"module", "const", "fn", "def", "schedule", "if", "else", "true", "false"};
constexpr std::string_view kPairs[] = {"||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "++", "->", ".."};
constexpr std::string_view kSingles = "()[]{},;:.?=<>|^&+-*/%@!~";

/// What people write who come from another language, or paste from a word processor.
struct Stranger {
  std::string_view spelling;
  std::string_view help;
};
constexpr std::string_view kBoundOnce =
    "a name is bound once: give the result a new name, or accumulate with `sum[k: K](...)`";
constexpr std::string_view kStraightQuotes =
    "this is a curly quote; write strings in straight double quotes, \"like this\"";
constexpr Stranger kStrangers[] = {
    {"**", "write `pow(a, b)`"},
    {"//", "`/` on integers already rounds down, and a comment starts with `#`"},
    {"/*", "a comment starts with `#` and runs to the end of the line"},
    {"+=", kBoundOnce},
    {"-=", kBoundOnce},
    {"*=", kBoundOnce},
    {"/=", kBoundOnce},
    {"...", "write `:` for each axis, or index with a binder over a shape"},
    {"'", "write strings in double quotes"},
    {"\\", "a statement goes on after a trailing operator, or inside `(` and `[`"},
    {"“", kStraightQuotes},
    {"”", kStraightQuotes},
    {"„", kStraightQuotes},
    {"‘", kStraightQuotes},
    {"’", kStraightQuotes},
    {"−", "this is a typographic minus; write `-`"},
    {"–", "this is a dash; write `-`"},
    {"—", "this is a dash; write `-`"},
    {"×", "write `*`"},
    {"→", "write `->`"},
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_digit(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }

/// The escape at the start of `text`, which begins with a backslash; no bytes if it is not one.
Character escape_at(std::string_view text) {
  constexpr std::string_view kLetters = "\\\"`nt";
  constexpr std::string_view kMeanings = "\\\"`\n\t";
  if (text.size() >= 4 && text[1] == 'x' && is_hex_digit(text[2]) && is_hex_digit(text[3])) {
    unsigned code = 0;
    std::from_chars(text.data() + 2, text.data() + 4, code, 16);
    return {code, 4};
  }
  const size_t which = text.size() < 2 ? std::string_view::npos : kLetters.find(text[1]);
  return which == std::string_view::npos ? Character{} : Character{static_cast<char32_t>(kMeanings[which]), 2};
}

class Lexer {
 public:
  Lexer(std::string_view text, uint32_t source, Reporter& reporter)
      : text_(text), source_(source), reporter_(reporter) {}

  std::vector<Token> run() && {
    while (at_ < text_.size()) step();
    abandon(0, nullptr);
    if (!paired_) reporter_.throw_errors();
    const auto end = static_cast<uint32_t>(text_.find_last_not_of(" \t\n") + 1);
    tokens_.push_back({Kind::End, {source_, end, end}});
    return std::move(tokens_);
  }

 private:
  char peek(size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  Span span_of(size_t bytes) const { return {source_, static_cast<uint32_t>(at_), static_cast<uint32_t>(at_ + bytes)}; }

  void add(Kind kind, size_t bytes) {
    tokens_.push_back({kind, span_of(bytes), text_.substr(at_, bytes)});
    at_ += bytes;
  }

  Diagnostic& refuse(size_t bytes, std::string message) {
    add(Kind::Invalid, bytes);
    return reporter_.report(tokens_.back().span, std::move(message));
  }

  void step() {
    const auto [code, bytes] = first_character(text_.substr(at_));
    if (is_space(code)) {
      at_ += bytes;
    } else if (code == '#') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (code == '\n') {
      line_end();
    } else if (is_letter(code)) {
      word();
    } else if (is_digit(peek(0)) || (code == '.' && is_digit(peek(1)) && !follows_operand())) {
      number();
    } else if (code == '"' || code == '`') {
      quotation(peek(0));
    } else {
      symbol(code, bytes);
    }
  }

  bool follows_operand() const {
    return !tokens_.empty() && tokens_.back().span.end == at_ && tokens_.back().ends_operand();
  }

  void line_end() {
    const bool in_brackets = !open_.empty() && !tokens_[open_.back()].is("{");
    if (in_brackets || tokens_.empty() || !tokens_.back().ends_operand()) {
      ++at_;
    } else {
      add(Kind::LineEnd, 1);
    }
  }

  size_t end_of_word(size_t length) const {
    while (at_ + length < text_.size()) {
      const auto [code, bytes] = first_character(text_.substr(at_ + length));
      if (!is_letter(code) && !is_digit(peek(length))) break;
      length += bytes;
    }
    return length;
  }

  void word() {
    const size_t length = end_of_word(0);
    const std::string_view spelling = text_.substr(at_, length);
    if (spelling == "else" && !tokens_.empty() && tokens_.back().kind == Kind::LineEnd) tokens_.pop_back();
    const bool starts_line = at_ == 0 || text_[at_ - 1] == '\n';
    add(std::ranges::count(kReserved, spelling) != 0 ? Kind::Symbol : Kind::Name, length);
    if (starts_line && tokens_.back().starts_declaration()) abandon(0, &tokens_.back());
  }

  void number() {
    size_t length = 0;
    const auto digits = [&](bool (*accepts)(char)) {
      while (accepts(peek(length))) ++length;
    };
    Kind kind = Kind::Integer;
    if (peek(0) == '0' && peek(1) == 'x' && is_hex_digit(peek(2))) {
      length = 2;
      digits(is_hex_digit);
    } else {
      digits(is_digit);
      const bool is_member = !tokens_.empty() && tokens_.back().is(".");
      if (!is_member && peek(length) == '.' && peek(length + 1) != '.') {
        kind = Kind::Float;
        ++length;
        digits(is_digit);
      }
      const size_t sign = peek(length + 1) == '-' || peek(length + 1) == '+' ? 1 : 0;
      if (!is_member && (peek(length) | 0x20) == 'e' && is_digit(peek(length + 1 + sign))) {
        kind = Kind::Float;
        length += 1 + sign;
        digits(is_digit);
      }
    }
    const size_t end = end_of_word(length);
    if (end == length) return add(kind, length);
    refuse(end, fmt::format("{} is not a number", backquoted(text_.substr(at_, end)))).help = {
        "a number takes the type that it meets; to give it one, write a cast such as `f32(1)`"};
  }

  void quotation(char mark) {
    size_t length = 1;
    size_t bad_escape = 0;
    for (; at_ + length < text_.size() && peek(length) != mark && peek(length) != '\n'; ++length) {
      if (peek(length) != '\\') continue;
      const size_t bytes = escape_at(text_.substr(at_ + length)).bytes;
      if (bytes == 0 && bad_escape == 0) bad_escape = length;
      if (bytes != 0) length += bytes - 1;
    }
    const std::string_view what = mark == '"' ? "string" : "name";
    if (peek(length) != mark) {
      paired_ = false;
      open_.clear();
      refuse(length, fmt::format("this {} has no closing {} on its line", what, mark == '"' ? "quote" : "backquote"));
    } else if (bad_escape != 0) {
      refuse(length + 1, fmt::format("this {} has an unknown escape", what)).help = {
          R"(the escapes are \\, \", \`, \n, \t and \xNN; a path may use `/` on any system)"};
    } else if (mark == '`' && length == 1) {
      refuse(2, "a name cannot be empty");
    } else {
      add(mark == '"' ? Kind::String : Kind::Name, length + 1);
    }
  }

  void symbol(char32_t code, size_t bytes) {
    const std::string_view rest = text_.substr(at_);
    for (const auto& [spelling, help] : kStrangers) {
      if (!rest.starts_with(spelling)) continue;
      refuse(spelling.size(), fmt::format("`{}` is not part of the language", spelling)).help = {std::string(help)};
      return;
    }
    if (std::ranges::count(kPairs, rest.substr(0, 2)) != 0) return add(Kind::Symbol, 2);
    if (code == kNotUtf8) {
      refuse(1, fmt::format("the byte 0x{:02X} is not UTF-8", static_cast<unsigned char>(rest[0]))).help = {
          "save the file as UTF-8"};
    } else if (code >= 0x80 || kSingles.find(rest[0]) == std::string_view::npos) {
      const std::string shown =
          code > ' ' && code < 0x7F ? fmt::format("`{}`", rest[0]) : fmt::format("U+{:04X}", uint32_t{code});
      refuse(bytes, fmt::format("the character {} is not part of the language", shown));
    } else {
      add(Kind::Symbol, 1);
      if (code == '(' || code == '[' || code == '{') open_.push_back(tokens_.size() - 1);
      if (tokens_.back().is_closing()) close();
    }
  }

  void close() {
    const Token& closing = tokens_.back();
    const std::string_view opening = closing.is(")") ? "(" : closing.is("]") ? "[" : "{";
    // Only a brace reaches past other brackets: a wrong `)` or `]` is most often meant for the innermost.
    size_t depth = open_.size();
    while (closing.is("}") && depth > 0 && !tokens_[open_[depth - 1]].is(opening)) --depth;
    if (depth > 0 && tokens_[open_[depth - 1]].is(opening)) {
      abandon(depth, &closing);
      tokens_[open_.back()].length = static_cast<int>(tokens_.size() - 1 - open_.back());
      open_.pop_back();
    } else if (depth > 0 && !tokens_[open_.back()].is("{")) {
      abandon(depth - 1, &closing);
      if (!open_.empty() && tokens_[open_.back()].is(opening)) open_.pop_back();
    } else if (paired_) {
      paired_ = false;
      reporter_.report(closing.span, fmt::format("this `{}` closes nothing", closing.spelling));
    }
  }

  /// Gives up on the brackets past the outermost `depth`. Only the first is reported: the rest follow from it.
  void abandon(size_t depth, const Token* found) {
    if (open_.size() <= depth) return;
    if (paired_) {
      const Token& opening = tokens_[open_.back()];
      Diagnostic& diagnostic =
          reporter_.report(opening.span, fmt::format("this `{}` is never closed", opening.spelling));
      if (found != nullptr) {
        diagnostic.notes = {
            reporter_.remark(found->span, fmt::format("it is still open at this `{}`", found->spelling))};
      }
    }
    paired_ = false;
    open_.resize(depth);
  }

  std::string_view text_;
  uint32_t source_;
  Reporter& reporter_;
  size_t at_ = 0;
  std::vector<Token> tokens_;
  /// The positions among the tokens of the brackets that are open.
  std::vector<size_t> open_;
  bool paired_ = true;
};

}  // namespace

std::string Token::text() const {
  if (spelling[0] != '"' && spelling[0] != '`') return std::string(spelling);
  std::string text;
  for (std::string_view rest = spelling.substr(1, spelling.size() - 2); !rest.empty();) {
    const Character next = rest[0] == '\\' ? escape_at(rest) : Character{static_cast<unsigned char>(rest[0]), 1};
    text += static_cast<char>(next.code);
    rest.remove_prefix(next.bytes);
  }
  return text;
}

std::vector<Token> tokenize(std::string_view text, uint32_t source, Reporter& reporter) {
  return Lexer(text, source, reporter).run();
}

}  // namespace tdsl::syntax
