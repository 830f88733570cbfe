#include "driver/quantize/editing.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

namespace tdsl::driver::quantization {
namespace {

using Kind = Expr::Kind;

constexpr std::string_view kCalledByEdits[] = {"dequantize", "flatten", "load", "quantize", "unpack_codes", "zeros"};

void walk(Expr& expr, FunctionRef<void(Expr&)> visit);

void walk(std::vector<syntax::Binder>& binders, FunctionRef<void(Expr&)> visit) {
  for (syntax::Binder& binder : binders) {
    for (Expr& bound : binder.bounds) walk(bound, visit);
  }
}

void walk(std::vector<syntax::Statement>& statements, FunctionRef<void(Expr&)> visit) {
  for (syntax::Statement& statement : statements) {
    if (statement.binders) walk(*statement.binders, visit);
    walk(statement.value, visit);
  }
}

void walk(Expr& expr, FunctionRef<void(Expr&)> visit) {
  walk(expr.binders, visit);
  walk(expr.statements, visit);
  for (Expr& operand : expr.operands) walk(operand, visit);
  visit(expr);
}

void rename_calls(Expr& expr, const std::string& from, const std::string& to) {
  if (expr.kind == Kind::Call && expr.word.text == from) expr.word.text = to;
}

/// Gives a helper or a def another name. In its own `body` the old one means the operator, and stays.
template <class Body>
void stop_hiding(Program& program, syntax::Name& function, Body& body, NameSupply& names) {
  const std::string old = function.text;
  if (std::ranges::count(kCalledByEdits, old) == 0) return;
  function.text = names.fresh("own_" + old);
  for_each_expr(program, [&](Expr& expr) { rename_calls(expr, old, function.text); });
  walk(body, [&](Expr& expr) { rename_calls(expr, function.text, old); });
}

std::string text_argument(const Expr& call, size_t position, std::string_view label) {
  for (size_t n = 0; n < call.operands.size(); ++n) {
    if (call.labels[n].text.empty() ? n == position : call.labels[n].text == label) return call.operands[n].word.text;
  }
  return "";
}

void hold_arrays(Program& program) {
  std::set<std::string> keys;
  for (const NamedArray& weight : program.weights) keys.insert(weight.name);
  std::map<const Expr*, std::string> constants;
  for (const syntax::Statement& constant : program.constants) constants[&constant.value] = constant.names[0].text;
  std::map<std::pair<std::string, std::string>, std::string> held;
  for_each_expr(program, [&](Expr& expr) {
    if (expr.kind != Kind::Call || expr.word.text != "load") return;
    const std::string path = text_argument(expr, 0, "path");
    const std::string entry = text_argument(expr, 1, "key");
    const auto [found, is_new] = held.try_emplace({path, entry}, entry);
    if (is_new && !path.empty()) {
      const std::filesystem::path file = std::filesystem::path(program.directory) / path;
      const std::string stem = constants.contains(&expr) ? constants[&expr]
                               : entry.empty()           ? file.stem().string()
                                                         : entry;
      found->second = stem;
      for (int n = 2; !keys.insert(found->second).second; ++n) found->second = fmt::format("{}_{}", stem, n);
      program.weights.push_back({found->second, read_array(file, entry)});
    }
    expr = load_expr(found->second);
  });
}

}  // namespace

Expr name_expr(const std::string& name) { return {.kind = Kind::Name, .word = {name}}; }
Expr whole_expr(int64_t number) { return {.kind = Kind::Integer, .whole = number}; }

Expr real_expr(float number) {
  // By way of its shortest digits, which are then what is printed.
  const std::string digits = fmt::format("{}", number);
  Expr literal{.kind = Kind::Float};
  std::from_chars(digits.data(), digits.data() + digits.size(), literal.real);
  return literal;
}

Expr load_expr(const std::string& key) {
  return call_expr("load", {{.kind = Kind::Text}, {.kind = Kind::Text, .word = {key}}});
}

Expr call_expr(std::string_view function, std::vector<Expr> operands,
               const std::vector<std::pair<std::string, int64_t>>& options) {
  Expr call{.kind = Kind::Call, .word = {std::string(function)}, .operands = std::move(operands)};
  call.labels.resize(call.operands.size());
  for (const auto& [label, number] : options) {
    call.labels.push_back({label});
    call.operands.push_back(whole_expr(number));
  }
  return call;
}

void for_each_expr(Program& program, FunctionRef<void(Expr&)> visit) {
  walk(program.constants, visit);
  for (syntax::Helper& helper : program.helpers) walk(helper.body, visit);
  for (syntax::Def& def : program.defs) walk(def.body, visit);
}

const std::string* loaded_key(const Expr& expr) {
  return expr.kind == Kind::Call && expr.word.text == "load" ? &expr.operands[1].word.text : nullptr;
}

NameSupply::NameSupply(Program program) {
  const auto take_bound = [&](const std::vector<syntax::Statement>& statements) {
    for (const syntax::Statement& statement : statements) {
      for (const syntax::Name& name : statement.names) taken_.insert(name.text);
    }
  };
  take_bound(program.constants);
  for (const NamedArray& weight : program.weights) taken_.insert(weight.name);
  for (const syntax::Helper& helper : program.helpers) taken_.insert(helper.name.text);
  for (const syntax::Def& def : program.defs) {
    taken_.insert(def.name.text);
    take_bound(def.body);
    for (const syntax::Port& port : def.parameters) taken_.insert(port.name.text);
  }
  for_each_expr(program, [&](Expr& expr) {
    taken_.insert(expr.word.text);
    take_bound(expr.statements);
  });
}

std::string NameSupply::fresh(const std::string& wanted) {
  std::string name = wanted;
  for (int n = 2; !taken_.insert(name).second; ++n) name = fmt::format("{}_{}", wanted, n);
  return name;
}

Program self_contained(Program program) {
  NameSupply names(program);
  for (syntax::Helper& helper : program.helpers) stop_hiding(program, helper.name, helper.body, names);
  for (syntax::Def& def : program.defs) stop_hiding(program, def.name, def.body, names);
  hold_arrays(program);
  program.schedules.clear();
  return program;
}

}  // namespace tdsl::driver::quantization
