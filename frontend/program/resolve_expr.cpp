#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "frontend/program/arguments.h"
#include "frontend/program/resolver.h"
#include "frontend/program/vocabulary.h"

namespace tdsl::syntax {
namespace {

using Kind = Expr::Kind;

const OperatorInfo* find_builtin(std::string_view name) { return find_signature(builtin_functions(), name); }

std::vector<std::string> binder_forms() {
  std::vector<std::string> names = {"scatter", "scan", "fold"};
  for (const Reduction& reduction : reductions()) names.emplace_back(reduction.name);
  return names;
}

}  // namespace

Diagnostic& Resolver::refuse(const Expr& expr, Span span, std::string message) {
  result_.faulty.insert(&expr);
  return reporter_.report(span, std::move(message));
}

void Resolver::bind(const Name& name, bool is_static) {
  const auto [entry, is_new] =
      scopes_.back().names.emplace(name.text, Binding{&name, is_static || scopes_.size() == 1});
  if (is_new) return;
  if (name.text != kIgnored && !entry->second.is_state) {
    Diagnostic& diagnostic = reporter_.report(name.span, backquoted(name.text) + " is already bound");
    diagnostic.notes = {reporter_.remark(entry->second.name->span, "it is first bound here")};
    diagnostic.help = {"a name is bound once in a scope; give this one a new name"};
  }
  entry->second.name = &name;
}

const Resolver::Binding* Resolver::find(std::string_view name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) return &found->second;
  }
  return nullptr;
}

std::vector<std::string> Resolver::visible_names() const {
  std::vector<std::string> names = {"inf", "nan", "true", "false"};
  for (const LexicalScope& scope : scopes_) {
    for (const auto& entry : scope.names) names.emplace_back(entry.first);
  }
  std::ranges::sort(names);
  return names;
}

bool Resolver::use(const Name& name) {
  const Binding* binding = find(name.text);
  if (binding == nullptr) return false;
  result_.bindings[&name] = binding->name;
  result_.used.insert(binding->name);
  if (!binding->is_static) ++dynamic_uses_;
  return true;
}

void Resolver::report_undefined(const Name& name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (scope->statements == nullptr) continue;
    for (const Statement& later : *scope->statements) {
      const auto bound = std::ranges::find(later.names, name.text, &Name::text);
      if (bound == later.names.end()) continue;
      Diagnostic& diagnostic = reporter_.report(name.span, backquoted(name.text) + " is used before it is bound");
      if (name.span.begin >= bound->span.begin && name.span.end <= later.value.span.end) {
        diagnostic.help = {"a statement cannot use its own result; for a recurrence, write a `scan` or a `fold`"};
      } else {
        diagnostic.notes = {reporter_.remark(bound->span, "it is bound here")};
      }
      return;
    }
  }
  Diagnostic& diagnostic = reporter_.report(name.span, backquoted(name.text) + " is not defined");
  if (function_names_.contains(name.text) || imports_.contains(name.text) || find_builtin(name.text) != nullptr ||
      find_operator(name.text) != nullptr) {
    diagnostic.help = {"there is a function of that name, which can only be called"};
  } else if (name.text == "None" || name.text == "newaxis") {
    diagnostic.help = {"to add an axis, write `unsqueeze(x, axis)`; to leave an argument out, name the later ones"};
  } else if (!reporter_.suggest(name.text, visible_names()) && name.text[0] >= 'A' && name.text[0] <= 'Z') {
    diagnostic.help = {
        fmt::format("a dimension must stand alone in a parameter's shape, or be a parameter `{}: dim`", name.text)};
  }
}

void Resolver::statement(const Statement& statement) {
  scopes_.emplace_back();
  if (statement.binders && !binders(*statement.binders)) result_.faulty.insert(&statement);
  expression(statement.value);
  scopes_.pop_back();
  if (const auto call = result_.calls.find(&statement.value); call != result_.calls.end()) {
    call->second.axis_name = statement.names[0].text;
  }
  if (statement.type) {
    for (const Expr& extent : statement.type->shape) expression(extent);
  }
  for (const Name& name : statement.names) {
    if (const Binding* outer = find(name.text); outer != nullptr && outer->is_state)
      scopes_[1].names.at(name.text).hidden_at = &name;
    bind(name);
  }
}

bool Resolver::binders(const std::vector<Binder>& binders) {
  bool resolved = true;
  for (const Binder& binder : binders) {
    for (const Expr& bound : binder.bounds) expression(bound);
    if (!binder.bounds.empty()) {
      bind(binder.name, true);
    } else if (!use(binder.name)) {
      resolved = false;
      reporter_.report(binder.name.span, fmt::format("the index {} has no range", backquoted(binder.name.text)))
          .help = {fmt::format("give it an extent, as in `{}: N`", binder.name.text)};
      bind(binder.name, true);
    }
  }
  return resolved;
}

void Resolver::expression(const Expr& expr) {
  if (current_ != nullptr) ++current_->size;
  switch (expr.kind) {
    case Kind::Name:
      if (use(expr.word) || !named_constant(expr.word.text).is_none()) return;
      result_.faulty.insert(&expr);
      return report_undefined(expr.word);
    case Kind::Index: return index(expr);
    case Kind::Call: return call_import(expr) ? void() : call(expr);
    case Kind::Over: return over(expr);
    case Kind::Loop: return loop(expr);
    case Kind::Method:
      if (call_import(expr)) return;
      refuse(expr, expr.word.span, fmt::format("values have no method named {}", backquoted(expr.word.text))).help = {
          find_method(expr.word.text) != nullptr && find_operator(expr.word.text) == nullptr
              ? "a directive belongs in a `schedule` block"
              : fmt::format("operators are functions: `{}(x, ...)`", expr.word.text)};
      return;
    case Kind::Block:
      scopes_.push_back({.statements = &expr.statements});
      for (const Statement& each : expr.statements) statement(each);
      expression(expr.operands[0]);
      return scopes_.pop_back();
    default:
      for (const Expr& operand : expr.operands) expression(operand);
  }
}

void Resolver::index(const Expr& expr) {
  expression(expr.operands[0]);
  const int64_t before = dynamic_uses_;
  for (size_t n = 1; n < expr.operands.size(); ++n) expression(expr.operands[n]);
  if (current_ == nullptr) return;
  const Binding* base = expr.operands[0].kind == Kind::Name ? find(expr.operands[0].word.text) : nullptr;
  current_->may_fail |= dynamic_uses_ != before;
  if (base != nullptr && base->is_static) ++dynamic_uses_;
}

void Resolver::call(const Expr& expr) {
  const std::string& name = expr.word.text;
  const OperatorInfo* builtin = find_builtin(name);
  const OperatorInfo* op = builtin == nullptr ? find_operator(name) : nullptr;
  const auto own = function_names_.find(name);
  // A function that takes the name of a built-in one may call that one.
  if (own != function_names_.end() && (own->second != current_ || (builtin == nullptr && op == nullptr))) {
    Function& function = *own->second;
    if (!arguments(expr, function.signature, function.callee, function.name)) return;
    if (current_ != nullptr) current_->calls.emplace_back(&expr, &function);
    function.is_called |= current_ == nullptr;
  } else if (op != nullptr) {
    arguments(expr, *op, {.kind = Callee::Kind::Operator, .signature = op});
  } else if (builtin == nullptr) {
    report_unknown_function(expr);
  } else if (arguments(expr, *builtin, {})) {
    if (Callee& callee = result_.calls[&expr]; name == "load" && !callee.arguments[0]->word.text.empty())
      callee.file = std::filesystem::path(file_ == &program_ ? "" : file_->directory) / callee.arguments[0]->word.text;
    if (name == "require" && current_ != nullptr) current_->may_fail = true;
    for (const Expr* argument : result_.calls[&expr].arguments) {
      const bool is_text = name == "load" || (name == "require" && argument == result_.calls[&expr].arguments.back());
      if (!is_text || argument == nullptr || argument->kind == Kind::Text) continue;
      refuse(expr, argument->span, fmt::format("{} needs a string in quotes here", backquoted(name)));
    }
  }
}

void Resolver::report_unknown_function(const Expr& expr) {
  const Name& name = expr.word;
  if (const Binding* binding = find(name.text)) {
    Diagnostic& diagnostic = refuse(expr, name.span, backquoted(name.text) + " is not a function");
    diagnostic.notes = {reporter_.remark(binding->name->span, "it is bound here")};
    diagnostic.help = {"to read an element, write square brackets"};
    return;
  }
  Diagnostic& diagnostic = refuse(expr, name.span, "there is no function named " + backquoted(name.text));
  std::vector<std::string> candidates;
  for (const Function& function : functions_) {
    if (function.file == file_) candidates.push_back(function.name->text);
  }
  for (const Import& each : file_->imports) candidates.push_back(each.name.text);
  for (const OperatorInfo& signature : builtin_functions()) candidates.push_back(signature.name);
  for (const OperatorInfo& signature : operators()) candidates.push_back(signature.name);
  if (std::ranges::count(binder_forms(), name.text) != 0) {
    diagnostic.help = {fmt::format("it takes binders: `{}[i: N](...)`", name.text)};
  } else if (!reporter_.suggest(name.text, candidates)) {
    diagnostic.help = {"`tdsl ops` lists the operators"};
  }
}

bool Resolver::arguments(const Expr& expr, const OperatorInfo& signature, Callee callee, const Name* declaration) {
  std::optional<std::vector<const Expr*>> matched = match_arguments(expr, signature, declaration, reporter_);
  if (!matched) {
    result_.faulty.insert(&expr);
    return false;
  }
  for (size_t n = 0; n < matched->size(); ++n) {
    if ((*matched)[n] != nullptr) word_argument(signature.parameters[n], *(*matched)[n]);
  }
  callee.arguments = std::move(*matched);
  result_.calls.emplace(&expr, std::move(callee));
  return true;
}

void Resolver::word_argument(const Parameter& parameter, const Expr& argument) {
  const std::string& word = argument.word.text;
  if (parameter.words.empty() || argument.kind != Kind::Name) return expression(argument);
  if (std::ranges::count(parameter.words, word) != 0) {
    result_.words.insert(&argument);
  } else if (!use(argument.word)) {
    refuse(
        argument, argument.span,
        fmt::format("{} is {}, not {}", backquoted(parameter.name), listed(parameter.words, "or"), backquoted(word)));
    reporter_.suggest(word, parameter.words);
  }
}

void Resolver::over(const Expr& expr) {
  const std::string& name = expr.word.text;
  const Reduction* reduction = find_reduction(name);
  ++dynamic_uses_;
  scopes_.emplace_back();
  if (!binders(expr.binders)) result_.faulty.insert(&expr);
  if (name == "scatter") {
    if (current_ != nullptr) current_->may_fail = true;
    arguments(expr, scatter_signature(), {});
  } else if (reduction == nullptr) {
    Diagnostic& diagnostic = refuse(expr, expr.word.span, "there is no reduction named " + backquoted(name));
    if (!reporter_.suggest(name, binder_forms())) diagnostic.help = {"binders follow " + listed(binder_forms(), "or")};
  } else if (reduction->positional && expr.binders.size() != 1) {
    refuse(expr, expr.word.span,
           fmt::format("{} takes one binder, but is given {}", backquoted(name), expr.binders.size()));
  } else {
    arguments(expr, {name, {{"term"}}}, {});
  }
  scopes_.pop_back();
}

void Resolver::loop(const Expr& expr) {
  const std::string name = backquoted(expr.word.text);
  const size_t count = expr.operands.size() - 1;
  std::vector<const Name*> states;
  std::vector<const Expr*> conditions;
  for (size_t n = 0; n < count; ++n) {
    if (expr.labels[n].text == kWhile) {
      conditions.push_back(&expr.operands[n]);
    } else if (expr.labels[n].text.empty()) {
      refuse(expr, expr.operands[n].span, "a state needs a name").help = {"write `h = h0`"};
    } else {
      expression(expr.operands[n]);
      states.push_back(&expr.labels[n]);
    }
  }
  if (expr.binders.size() != 1) {
    refuse(expr, expr.word.span, fmt::format("{} takes one binder, but is given {}", name, expr.binders.size()));
  } else if (conditions.size() == count) {
    refuse(expr, expr.word.span, name + " needs at least one state").help = {"write `(h = h0)`"};
  } else if (conditions.size() > 1) {
    refuse(expr, conditions[1]->span, "`while` is given twice");
  } else if (!conditions.empty() && expr.word.text == "scan") {
    refuse(expr, conditions[0]->span, "a `scan` cannot stop early").help = {"only a `fold` takes `while`"};
  }
  scopes_.emplace_back();
  if (!binders(expr.binders)) result_.faulty.insert(&expr);
  for (const Name* state : states) bind(*state);
  for (const Expr* condition : conditions) expression(*condition);
  expression(expr.operands.back());
  scopes_.pop_back();
}

}  // namespace tdsl::syntax
