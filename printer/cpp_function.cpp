#include "printer/cpp_function.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/program/visit.h"
#include "frontend/program/vocabulary.h"
#include "printer/layout.h"

namespace tdsl::printer {
namespace {

using syntax::Callee;
using syntax::Expr;
using syntax::Name;
using syntax::Statement;
using Kind = Expr::Kind;

// Compilers limit how deep brackets nest, so a taller expression, or a lambda inside several, gets a variable.
constexpr int kMaxHeight = 32;
constexpr int kMaxInlineLambdas = 3;

Code none_code() { return {"none"}; }

/// One value stands for itself, and several for their tuple.
Code bundle(const Codes& members) { return members.size() == 1 ? members[0] : call_code("tuple", {braced(members)}); }

Code named(std::string_view naming, const Name& name, const Code& value, int line) {
  Codes arguments = {string_code(name.text), value};
  if (line != 0) arguments.push_back(integer_code(line));
  return call_code(std::string(naming), arguments);
}

}  // namespace

const std::string& CppFunction::acquire(const Name& name) {
  if (!context_.members.contains(&name)) context_.names[&name] = context_.identifiers.acquire(name.text);
  return context_.names.at(&name);
}

void CppFunction::declare(const std::string& identifier, const std::string& value) {
  add(group(fmt::format("{}{} = {};", declared_.insert(identifier).second ? "Value " : "", identifier, value)));
}

void CppFunction::assign(const Name& name, const std::string& value) {
  if (context_.members.contains(&name)) declared_.insert(context_.names.at(&name));
  declare(context_.names.at(&name), value);
}

Code CppFunction::temporary(std::string_view name, const Code& value) {
  const std::string identifier = context_.identifiers.acquire(name);
  declare(identifier, value.text);
  return {identifier};
}

std::string CppFunction::parameter(const Name& name) {
  return context_.resolution.used.contains(&name) ? "Value " + acquire(name) : "Value";
}

Code CppFunction::value_of(const Statement& statement) {
  const Code indices = statement.binders ? axes(*statement.binders) : Code();
  Code value = expression(statement.value);
  if (statement.binders) value = call_code("compute", {indices, value});
  return statement.type ? annotated(statement.names[0], value, *statement.type) : value;
}

void CppFunction::bind(const Statement& statement, std::string_view naming, int line) {
  for (const Name& name : statement.names) {
    if (context_.resolution.used.contains(&name)) acquire(name);
  }
  const size_t mark = context_.identifiers.mark();
  name_members(statement, value_of(statement), naming, line);
  context_.identifiers.release(mark);
}

void CppFunction::top_statement(const Statement& statement, int line) {
  const auto first = std::ssize(lines_);
  bind(statement, "let", line);
  const bool is_long = std::ssize(lines_) > first + 1;
  if ((is_long || was_long_) && first > 0 && !lines_[first - 1].empty()) lines_.emplace(lines_.begin() + first);
  was_long_ = is_long;
}

void CppFunction::name_members(const Statement& statement, const Code& value, std::string_view naming, int line) {
  const int count = static_cast<int>(statement.names.size());
  const Code whole = count == 1 ? value : temporary("parts", call_code("unpack", {value, integer_code(count)}));
  for (int n = 0; n < count; ++n) {
    const Name& name = statement.names[n];
    Code member = count == 1 ? whole : postfix_code(whole, ".member", {integer_code(n)});
    if (count == 1 || name.text != syntax::kIgnored) member = named(naming, name, member, line);
    if (context_.resolution.used.contains(&name) || is_class_) {
      assign(name, member.text);
    } else if (count == 1 || name.text != syntax::kIgnored) {
      add(member.text + ";");
    }
  }
}

bool CppFunction::is_weight(const Statement& statement) const {
  const Expr& value = statement.value;
  if (!statement.type || statement.binders || statement.names.size() != 1 || value.kind != Kind::Call) return false;
  const Callee& callee = context_.resolution.calls.at(&value);
  return callee.kind == Callee::Kind::Builtin && value.word.text == "load" && callee.arguments[1] != nullptr &&
         callee.arguments[1]->word.text == statement.names[0].text &&
         std::ranges::all_of(statement.type->shape, [](const Expr& extent) { return extent.kind == Kind::Integer; });
}

void CppFunction::constant(const Statement& statement) {
  if (is_weight(statement)) {
    const Name& name = statement.names[0];
    const Code path = {context_.files.at(context_.resolution.calls.at(&statement.value).file)};
    const Codes arguments = {path, string_code(name.text), type_code(statement.type->element), shape(*statement.type)};
    return assign(name, call_code("weight", arguments).text);
  }
  Code value;
  {
    CppFunction initializer(context_, 1);
    value = initializer.value_of(statement);
    if (!initializer.lines_.empty()) {
      initializer.add(group("return " + without_braces(value).text + ";"));
      value = {"[&] " + braces(initializer.lines_) + "()"};
    }
  }
  is_class_ = true;
  name_members(statement, value, "let", 0);
}

Code CppFunction::shape(const syntax::Type& type) {
  // A dimension is the same shape whether or not its braces make a list of it.
  const bool is_dimension = type.shape.size() == 1 && type.shape[0].kind == Kind::Name &&
                            context_.dimensions.contains(context_.resolution.binding_of(type.shape[0].word));
  const Codes extents = expressions(type.shape);
  return extents.empty() || is_dimension ? braced(extents) : list_code(extents);
}

Code CppFunction::annotated(const Name& name, const Code& value, const syntax::Type& type) {
  return call_code("annotate", {string_code(name.text), value, type_code(type.element), shape(type)});
}

std::string CppFunction::returning(const Expr& result) {
  const std::string last = group("return " + without_braces(expression(result)).text + ";");
  constexpr size_t kShort = 60;
  if (lines_.empty() && last.size() < kShort && last.find('\n') == std::string::npos) return "{ " + last + " }";
  add(last);
  return braces(lines_);
}

Code CppFunction::expression(const Expr& expr) {
  Code code = translate(expr);
  const bool has_lambda = expr.kind == Kind::If || expr.kind == Kind::Loop;
  if (code.height > kMaxHeight || (has_lambda && depth_ >= kMaxInlineLambdas)) return temporary("part", code);
  return code;
}

Codes CppFunction::expressions(const std::vector<Expr>& exprs) {
  Codes codes;
  for (const Expr& expr : exprs) codes.push_back(expression(expr));
  return codes;
}

Codes CppFunction::arguments(const Expr& call) {
  Codes codes;
  for (const Expr* argument : context_.resolution.calls.at(&call).arguments) {
    codes.push_back(argument != nullptr ? expression(*argument) : none_code());
  }
  return codes;
}

Code CppFunction::translate(const Expr& expr) {
  switch (expr.kind) {
    case Kind::Omitted: return none_code();
    case Kind::Integer: return integer_code(expr.whole);
    case Kind::Float: return float_code(expr.real);
    case Kind::Boolean: return {expr.whole != 0 ? "true" : "false", Code::Form::Plain};
    case Kind::Text: return string_code(expr.word.text);
    case Kind::Name: return name(expr);
    case Kind::Call:
    case Kind::Method: return call(expr);
    case Kind::Loop: return loop(expr);
    case Kind::If:
      return call_code("if_else",
                       {expression(expr.operands[0]), lambda({}, expr.operands[1]), lambda({}, expr.operands[2])});
    case Kind::Over: {
      Codes codes = {axes(expr.binders)};
      std::ranges::move(arguments(expr), std::back_inserter(codes));
      return call_code(expr.word.text == "scatter" ? "scatter" : expr.word.text + "_over",
                       without_trailing_none(codes));
    }
    case Kind::Block:
      for (const Statement& statement : expr.statements) bind(statement, "local", 0);
      return expression(expr.operands[0]);
    default: break;
  }
  Codes parts = expressions(expr.operands);
  switch (expr.kind) {
    case Kind::Tuple: return call_code("tuple", {braced(parts)});
    case Kind::Unary: return unary_code(expr.word.text, parts[0]);
    case Kind::Binary: return binary_code(expr.word.text, parts[0], parts[1]);
    case Kind::Conditional: return call_code("select", parts);
    case Kind::Slice: return call_code("slice", without_trailing_none(parts));
    case Kind::Member: return postfix_code(parts[0], ".member", {integer_code(syntax::position_in(expr))});
    case Kind::Index:
      std::ranges::transform(parts, parts.begin(), without_braces);
      return postfix_code(parts[0], "", Codes(parts.begin() + 1, parts.end()));
    default: return list_code(parts);
  }
}

Code CppFunction::name(const Expr& expr) {
  const std::string& word = expr.word.text;
  if (context_.resolution.words.contains(&expr)) return string_code(word);
  if (const Name* binding = context_.resolution.binding_of(expr.word)) return {context_.names.at(binding)};
  if (const std::optional<DType> type = dtype_named(word)) return type_code(*type);
  return {word == "pi" ? "kPi" : word == "inf" ? "kInf" : "kNan", Code::Form::Plain};
}

Code CppFunction::axes(const std::vector<syntax::Binder>& binders) {
  Codes codes;
  for (const auto& [name, bounds] : binders) {
    if (bounds.empty()) {
      codes.push_back({context_.names.at(context_.resolution.binding_of(name))});
      continue;
    }
    Codes arguments = expressions(bounds);
    arguments.insert(arguments.begin(), string_code(name.text));
    codes.push_back({acquire(name)});
    assign(name, call_code("axis", arguments).text);
  }
  return codes.size() == 1 ? codes[0] : braced(codes);
}

Code CppFunction::call(const Expr& expr) {
  const Callee& callee = context_.resolution.calls.at(&expr);
  switch (callee.kind) {
    case Callee::Kind::Helper: return call_code(context_.names.at(&callee.helper->name), arguments(expr));
    case Callee::Kind::Def: return call_code(context_.names.at(&callee.def->name) + ".call", {braced(arguments(expr))});
    case Callee::Kind::Operator: return operator_code(*callee.signature, arguments(expr));
    case Callee::Kind::Builtin: break;
  }
  const std::string& name = expr.word.text;
  Codes codes = without_trailing_none(arguments(expr));
  if (const std::optional<DType> type = dtype_named(name)) return call_code("cast", {type_code(*type), codes[0]});
  if (name == "shape") return call_code("shape_of", codes);
  if (name == "load") codes[0].text = context_.files.at(callee.file);
  if (name != "reduce_axis") return call_code(name, codes);
  codes.insert(codes.begin(), string_code(callee.axis_name));
  return call_code("axis", codes);
}

Code CppFunction::loop(const Expr& expr) {
  const syntax::LoopParts parts = syntax::parts_of_loop(expr);
  Codes codes = {axes(expr.binders)};
  Codes initial;
  for (const Expr* each : parts.initial) initial.push_back(expression(*each));
  codes.push_back(bundle(initial));
  if (parts.condition != nullptr) codes.push_back(lambda(parts.states, *parts.condition));
  codes.push_back(lambda(parts.states, expr.operands.back()));
  return call_code(expr.word.text, codes);
}

Code CppFunction::lambda(const std::vector<const Name*>& states, const Expr& result) {
  CppFunction body(context_, depth_ + 1);
  if (states.empty()) return {"[&] " + body.returning(result)};
  std::unordered_set<const Name*> read;
  syntax::for_each_use(result, [&](const Name& use) { read.insert(context_.resolution.binding_of(use)); });
  const auto is_read = [&](const Name* state) { return read.contains(state); };
  std::string parameter = "Value";
  if (std::ranges::any_of(states, is_read)) {
    const Code whole = {states.size() == 1 ? body.acquire(*states[0]) : context_.identifiers.acquire("state")};
    parameter += " " + whole.text;
    for (int n = 0; n < std::ssize(states) && states.size() > 1; ++n) {
      if (!is_read(states[n])) continue;
      body.acquire(*states[n]);
      body.assign(*states[n], postfix_code(whole, ".member", {integer_code(n)}).text);
    }
  }
  return {fmt::format("[&]({}) {}", parameter, body.returning(result))};
}

}  // namespace tdsl::printer
