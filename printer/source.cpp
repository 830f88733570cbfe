// A program as .tdsl text.
#include <fmt/core.h>

#include <cmath>

#include "frontend/program/vocabulary.h"
#include "printer/layout.h"
#include "tdsl/program.h"
#include "tdsl/text.h"

namespace tdsl {
namespace {

using namespace printer;
using syntax::Expr;
using syntax::Precedence;
using Kind = Expr::Kind;
using Texts = std::vector<std::string>;

constexpr int kContinuation = 2;

Precedence tighter(Precedence precedence) { return static_cast<Precedence>(static_cast<int>(precedence) + 1); }

bool is_negative(const Expr& expr) {
  return (expr.kind == Kind::Integer && expr.whole < 0) ||
         (expr.kind == Kind::Float && std::signbit(expr.real) && !std::isnan(expr.real));
}

Precedence precedence_of(const Expr& expr) {
  if (expr.kind == Kind::Conditional) return Precedence::Conditional;
  if (expr.kind == Kind::Binary) return syntax::find_binary(expr.word.text)->precedence;
  const bool is_number = expr.kind == Kind::Integer || expr.kind == Kind::Float;
  return expr.kind == Kind::Unary || is_number ? Precedence::Unary : Precedence::Postfix;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return literal + '"';
}

std::string number(double real) {
  if (std::isnan(real)) return "nan";
  if (std::isinf(real)) return real < 0 ? "-inf" : "inf";
  return float_literal(real);
}

class SourcePrinter {
 public:
  explicit SourcePrinter(const std::string& weights_path) : weights_path_(weights_path) {}

  std::string print(const Program& program) const {
    std::string text = program.module.empty() ? "" : "module " + source_name(program.module) + "\n";
    const auto begin_section = [&](bool has_any) { text += has_any && !text.empty() ? "\n" : ""; };
    begin_section(!program.imports.empty());
    for (const syntax::Import& each : program.imports)
      text += fmt::format("import {} from {}\n", source_name(each.name.text), string_literal(each.path.text));
    begin_section(!program.constants.empty());
    for (const syntax::Statement& constant : program.constants) text += "const " + statement(constant) + "\n";
    begin_section(!program.helpers.empty());
    for (const syntax::Helper& helper : program.helpers) {
      Texts parameters;
      for (const syntax::Name& parameter : helper.parameters) parameters.push_back(source_name(parameter.text));
      text += assignment(enclose("fn " + source_name(helper.name.text) + "(", parameters, ")"), helper.body) + "\n";
    }
    for (const syntax::Def& each : program.defs) {
      begin_section(true);
      text += def(each) + "\n";
    }
    for (const syntax::Schedule& schedule : program.schedules) {
      begin_section(true);
      text += fmt::format("schedule {} {}\n", source_name(schedule.def.text), braces(statements(schedule.directives)));
    }
    return lay_out(text, kContinuation);
  }

 private:
  std::string def(const syntax::Def& def) const {
    Texts parameters;
    for (const auto& [name, stated, is_state] : def.parameters) {
      parameters.push_back((is_state ? "inout " : "") + source_name(name.text) + ": " +
                           (stated ? type(*stated) : "dim"));
    }
    Texts outputs;
    for (const syntax::Port& port : def.outputs)
      outputs.push_back(source_name(port.name.text) + (port.type ? ": " + type(*port.type) : ""));
    // A long signature has a line for each parameter.
    const std::string head = "def " + source_name(def.name.text) + "(";
    const std::string tail = ") -> " + (outputs.size() == 1 ? outputs[0] : enclose("(", outputs, ")")) + " ";
    std::string signature = enclose(head, parameters, "") + tail;
    if (lay_out(signature + "{", kContinuation).find('\n') != std::string::npos) {
      signature = head;
      for (const std::string& parameter : parameters) signature += "\n  " + parameter + ",";
      signature += "\n" + tail;
    }
    return signature + braces(statements(def.body));
  }

  std::string type(const syntax::Type& type) const {
    const std::string element(name_of(type.element));
    return type.shape.empty() ? element : enclose(element + "[", expressions(type.shape), "]");
  }

  std::string binders(const std::vector<syntax::Binder>& binders) const {
    Texts texts;
    for (const auto& [name, bounds] : binders) {
      std::string& text = texts.emplace_back(source_name(name.text));
      if (!bounds.empty()) text += ": " + expression(bounds[0]);
      if (bounds.size() == 2) text += ".." + expression(bounds[1]);
    }
    return enclose("[", texts, "]");
  }

  std::string assignment(const std::string& target, const Expr& value) const {
    const bool stays = value.kind == Kind::Call || value.kind == Kind::List || value.kind == Kind::Tuple;
    return group(fmt::format("{} ={}{}", target, stays ? ' ' : kSoftSpace, expression(value)));
  }

  Texts statements(const std::vector<syntax::Statement>& statements) const {
    Texts lines;
    for (const syntax::Statement& each : statements) lines.push_back(statement(each));
    return lines;
  }

  std::string statement(const syntax::Statement& statement) const {
    if (statement.names.empty()) return expression(statement.value);
    Texts names;
    for (const syntax::Name& name : statement.names) names.push_back(source_name(name.text));
    std::string target = names[0];
    if (names.size() > 1) target = statement.binders ? enclose("(", names, ")") : group(separated(names));
    if (statement.binders) target += binders(*statement.binders);
    if (statement.type) target += ": " + type(*statement.type);
    return assignment(target, statement.value);
  }

  Texts expressions(const std::vector<Expr>& exprs, size_t first = 0) const {
    Texts texts;
    for (size_t n = first; n < exprs.size(); ++n) texts.push_back(expression(exprs[n]));
    return texts;
  }

  std::string arguments(const Expr& expr, size_t first, size_t end) const {
    Texts texts;
    for (size_t n = first; n < end; ++n) {
      const std::string& label = expr.labels[n].text;
      const Expr& operand = expr.operands[n];
      const bool is_weights =
          expr.word.text == "load" && n == 0 && operand.kind == Kind::Text && operand.word.text.empty();
      const std::string value = is_weights ? string_literal(weights_path_) : expression(operand);
      texts.push_back(label.empty() ? value : source_name(label) + (expr.kind == Kind::Loop ? " = " : "=") + value);
    }
    return enclose("(", texts, ")");
  }

  std::string operand(const Expr& expr, Precedence least) const {
    return precedence_of(expr) >= least ? expression(expr) : "(" + expression(expr) + ")";
  }

  std::string unary(const Expr& expr) const {
    const Expr& inner = expr.operands[0];
    // `-2` would read back as one literal.
    const bool is_literal = inner.kind == Kind::Integer || inner.kind == Kind::Float;
    const bool is_negation = is_negative(inner) || (inner.kind == Kind::Unary && inner.word.text == "-");
    return expr.word.text + operand(inner, expr.word.text == "-" && (is_literal || is_negation) ? Precedence::Postfix
                                                                                                : Precedence::Unary);
  }

  /// A run of operators of one precedence is one group.
  std::string chain(const Expr& expr) const {
    const Precedence precedence = precedence_of(expr);
    const Expr& left = expr.operands[0];
    const bool continues = precedence_of(left) == precedence && precedence != Precedence::Comparison;
    std::string text = continues ? chain(left) : operand(left, tighter(precedence));
    return text += fmt::format(" {}{}{}", expr.word.text, kSoftSpace, operand(expr.operands[1], tighter(precedence)));
  }

  std::string slice(const Expr& expr) const {
    const auto part = [&](size_t n) { return operand(expr.operands[n], Precedence::Or); };
    return part(0) + ":" + part(1) + (expr.operands[2].kind == Kind::Omitted ? "" : ":" + part(2));
  }

  std::string expression(const Expr& expr) const {
    const std::vector<Expr>& parts = expr.operands;
    const auto base = [&] { return operand(parts[0], Precedence::Postfix); };
    const auto word = [&] { return source_name(expr.word.text); };
    switch (expr.kind) {
      case Kind::Omitted: return "";
      case Kind::Integer: return std::to_string(expr.whole);
      case Kind::Float: return number(expr.real);
      case Kind::Boolean: return expr.whole != 0 ? "true" : "false";
      case Kind::Text: return string_literal(expr.word.text);
      case Kind::Name: return word();
      case Kind::List: return enclose("[", expressions(parts), "]");
      case Kind::Tuple: return enclose("(", expressions(parts), parts.size() == 1 ? ",)" : ")");
      case Kind::Unary: return unary(expr);
      case Kind::Binary: return group(chain(expr));
      case Kind::Conditional:
        return group(fmt::format("{} ?{}{} :{}{}", operand(parts[0], Precedence::Or), kSoftSpace,
                                 operand(parts[1], Precedence::Or), kSoftSpace, expression(parts[2])));
      case Kind::Call: return word() + arguments(expr, 0, parts.size());
      case Kind::Method: return base() + "." + word() + arguments(expr, 1, parts.size());
      case Kind::Index: return base() + enclose("[", expressions(parts, 1), "]");
      case Kind::Slice: return slice(expr);
      case Kind::Member: return fmt::format("{}.{}", base(), expr.whole);
      case Kind::Over: return word() + binders(expr.binders) + arguments(expr, 0, parts.size());
      case Kind::Loop:
        return word() + binders(expr.binders) + arguments(expr, 0, parts.size() - 1) + " " + expression(parts.back());
      case Kind::If:
        return fmt::format("if {} {} else {}", expression(parts[0]), expression(parts[1]), expression(parts[2]));
      case Kind::Block: break;
    }
    Texts lines = statements(expr.statements);
    lines.push_back(expression(parts[0]));
    const bool is_short = lines.size() == 1 && lines[0].size() < 40 && lines[0].find('\n') == std::string::npos;
    return is_short ? "{ " + lines[0] + " }" : braces(lines);
  }

  const std::string& weights_path_;
};

}  // namespace

std::string print_source(const Program& program, const std::string& weights_path) {
  return SourcePrinter(weights_path).print(program);
}

}  // namespace tdsl
