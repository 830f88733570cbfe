// The formatter works on tokens, so that comments and the writer's line breaks stay where they are. It decides the
// spaces within a line, the indentation, and the column of comments at line ends.
#include <algorithm>
#include <utility>

#include "frontend/program/unicode.h"
#include "frontend/syntax/actions.h"
#include "tdsl/program.h"

namespace tdsl {
namespace {

using syntax::Token;
using Kind = Token::Kind;

constexpr int kIndent = 2;
constexpr int kCommentGap = 2;

struct Line {
  int indent = 0;
  std::string code;
  std::string comment;
};

/// An open bracket, or the file.
struct Frame {
  enum class Holds : uint8_t { Statements, Subscripts, States, Other };

  Holds holds;
  /// Of the lines inside it.
  int indent;
  /// `?` whose `:` is still to come.
  int conditionals = 0;
  /// It holds the binders of a `scan` or `fold`.
  bool is_loop = false;
};

class Formatter {
 public:
  explicit Formatter(std::string_view text) : text_(text) {}

  std::string format(const std::vector<Token>& tokens) {
    size_t end = 0;
    for (const Token& token : tokens) {
      if (token.kind == Kind::LineEnd) {
        is_between_statements_ = true;
        continue;
      }
      const size_t begin = token.kind == Kind::End ? text_.size() : token.span.begin;
      add_gap(text_.substr(end, begin - end));
      if (token.kind != Kind::End) add(token);
      end = token.span.end;
    }
    return joined();
  }

 private:
  int indent() const {
    const bool continues = frames_.back().holds == Frame::Holds::Statements && !is_between_statements_;
    return frames_.back().indent + (continues ? kIndent : 0);
  }

  /// Spaces, comments and line ends.
  void add_gap(std::string_view gap) {
    for (size_t at = gap.find_first_of("#\n"); at != std::string_view::npos; at = gap.find_first_of("#\n")) {
      const size_t end = gap[at] == '#' ? std::min(gap.find('\n', at), gap.size()) : at + 1;
      if (gap[at] == '\n') {
        lines_.emplace_back();
      } else {
        const std::string_view comment = gap.substr(at, end - at);
        lines_.back().comment = comment.substr(0, comment.find_last_not_of(" \t") + 1);
        if (lines_.back().code.empty()) lines_.back().indent = indent();
      }
      gap.remove_prefix(end);
    }
  }

  void add(const Token& token) {
    Line& line = lines_.back();
    const bool is_loose = is_spaced(token);
    if (line.code.empty()) {
      line.indent = token.is_closing() ? frames_.back().indent - kIndent : token.is("else") ? last_indent_ : indent();
    } else if (has_space_before(token, is_loose)) {
      line.code += ' ';
    }
    line.code += token.spelling;
    last_indent_ = line.indent;
    is_between_statements_ = token.is(";") || token.is("{");
    is_prefix_ = (token.is("-") || token.is("!") || token.is("~")) && !follows_operand(token);
    was_loose_ = is_loose;
    track(token, line.indent);
    previous_ = &token;
  }

  bool follows_operand(const Token& token) const { return previous_ == &token - 1 && previous_->ends_operand(); }

  /// Whether a `:` or `=` has a space on both sides: not in a slice, nor after a named argument.
  bool is_spaced(const Token& token) const {
    const Frame& frame = frames_.back();
    if (token.is(":")) return frame.conditionals > 0;
    return token.is("=") && (frame.holds == Frame::Holds::Statements || frame.holds == Frame::Holds::States);
  }

  bool has_space_before(const Token& token, bool is_loose) const {
    const Token& before = *previous_;
    if (token.is("}")) return !before.is("{");
    if (token.is_closing() || token.is(",") || token.is(";")) return false;
    if (before.is(",")) return true;
    if (before.is("(") || before.is("[") || is_prefix_) return false;
    if (token.is(":") || token.is("=")) return is_loose;
    if (before.is(":")) return was_loose_ || frames_.back().holds != Frame::Holds::Subscripts;
    if (before.is("=")) return was_loose_;
    // A point next to a number would join it.
    if (token.is(".") || token.is(".."))
      return before.spelling.ends_with('.') || (token.is(".") && before.kind == Kind::Integer && !is_member_);
    if (before.is(".") || before.is("..")) return token.spelling.starts_with('.');
    return !((token.is("(") || token.is("[")) && before.ends_operand());
  }

  void track(const Token& token, int line_indent) {
    is_member_ = previous_ != nullptr && previous_->is(".");
    if (token.is("?")) ++frames_.back().conditionals;
    if (token.is(":") && frames_.back().conditionals > 0) --frames_.back().conditionals;
    const bool follows_loop_binders = std::exchange(closed_loop_binders_, false);
    if (token.is_closing()) {
      closed_loop_binders_ = frames_.back().is_loop;
      frames_.pop_back();
    } else if (token.is("{")) {
      // A body that follows a signature of several lines is indented from where that began.
      frames_.push_back({Frame::Holds::Statements, (frames_.size() == 1 && is_in_header_ ? 0 : line_indent) + kIndent});
    } else if (token.is("(")) {
      frames_.push_back({follows_loop_binders ? Frame::Holds::States : Frame::Holds::Other, line_indent + kIndent});
    } else if (token.is("[")) {
      const bool holds_binders =
          token.skip()->is("(") || token.skip()->is("=") || (token.skip()->is(":") && is_target(token));
      frames_.push_back({holds_binders ? Frame::Holds::Other : Frame::Holds::Subscripts, line_indent + kIndent, 0,
                         previous_ != nullptr && syntax::starts_loop(previous_)});
    }
    if (token.starts_declaration()) is_in_header_ = token.is("def") || token.is("schedule");
  }

  /// Whether the bracket stands before its statement's `=`.
  bool is_target(const Token& token) const {
    return frames_.back().holds == Frame::Holds::Statements && syntax::starts_binding(&token);
  }

  /// Blank lines come one at a time, and not just inside a bracket. Comments on neighbouring lines line up.
  std::string joined() const {
    std::string text;
    bool is_blank_due = false;
    int column = 0;
    const auto is_commented = [](const Line& line) { return !line.code.empty() && !line.comment.empty(); };
    const auto width = [](const Line& line) { return line.indent + syntax::width_of(line.code); };
    const Line* last = nullptr;
    for (auto line = lines_.begin(); line != lines_.end(); ++line) {
      if (line->code.empty() && line->comment.empty()) {
        is_blank_due = last != nullptr && !last->code.ends_with('{');
        continue;
      }
      if (std::exchange(is_blank_due, false) && !line->code.starts_with('}')) text += '\n';
      text.append(line->indent, ' ') += line->code;
      if (is_commented(*line)) {
        if (line == lines_.begin() || !is_commented(line[-1])) {
          column =
              width(*std::ranges::max_element(line, std::find_if_not(line, lines_.end(), is_commented), {}, width));
        }
        text.append(column + kCommentGap - width(*line), ' ');
      }
      (text += line->comment) += '\n';
      last = &*line;
    }
    return text;
  }

  std::string_view text_;
  std::vector<Line> lines_{1};
  std::vector<Frame> frames_{{Frame::Holds::Statements, 0}};
  int last_indent_ = 0;
  bool is_between_statements_ = true;
  bool is_in_header_ = false;

  // Of the last token.
  const Token* previous_ = nullptr;
  bool is_prefix_ = false;
  bool is_member_ = false;
  bool was_loose_ = false;
  bool closed_loop_binders_ = false;
};

}  // namespace

std::string format_source(std::string_view text, const std::string& path) {
  const Program program = parse_program(text, path);
  syntax::Reporter reporter(program.sources);
  return Formatter(program.sources[0].text).format(syntax::tokenize(program.sources[0].text, 0, reporter));
}

}  // namespace tdsl
