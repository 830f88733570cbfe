#include <fmt/core.h>

#include <algorithm>

#include "frontend/program/arguments.h"
#include "frontend/program/resolver.h"
#include "frontend/program/vocabulary.h"

namespace tdsl::syntax {
namespace {

using Argument = DirectiveInfo::Argument;
using Kind = Expr::Kind;

size_t loops_given_by(const Expr& directive) {
  const DirectiveInfo* info = find_method(directive.word.text);
  if (info == nullptr || info->gives == DirectiveInfo::Gives::Nothing) return 0;
  return info->gives == DirectiveInfo::Gives::OneLoop ? 1 : directive.operands.size() - 1;
}

}  // namespace

void Resolver::resolve_schedule(const Schedule& schedule) {
  const auto found = function_names_.find(schedule.def.text);
  if (found == function_names_.end() || found->second->callee.def == nullptr) {
    Diagnostic& diagnostic =
        reporter_.report(schedule.def.span, "there is no def named " + backquoted(schedule.def.text));
    std::vector<std::string> names;
    for (const Def& def : file_->defs) names.push_back(def.name.text);
    if (!reporter_.suggest(schedule.def.text, names) && !names.empty()) {
      diagnostic.help = {"a schedule takes the name of its def: " + listed(names, "or")};
    }
  } else if (found->second->schedule != nullptr) {
    reporter_.report(schedule.def.span, backquoted(schedule.def.text) + " already has a schedule").notes = {
        reporter_.remark(found->second->schedule->def.span, "it is here")};
  } else {
    found->second->schedule = &schedule;
  }
  loops_.clear();
  for (const Statement& statement : schedule.directives) {
    directive(statement.value);
    bind_loops(statement);
  }
}

void Resolver::directive(const Expr& expr) {
  if (expr.operands[0].kind != Kind::Name) {
    refuse(expr, expr.operands[0].span, "a directive starts with a tensor's name").help = {
        "give one directive in each statement"};
    return;
  }
  const DirectiveInfo* signature = find_method(expr.word.text);
  if (signature == nullptr) {
    Diagnostic& diagnostic = refuse(expr, expr.word.span, "there is no directive named " + backquoted(expr.word.text));
    std::vector<std::string> names = {"axis"};
    for (const OperatorInfo& each : directives()) names.push_back(each.name);
    if (!reporter_.suggest(expr.word.text, names)) diagnostic.help = {"the directives are " + listed(names)};
    return;
  }
  const std::optional<std::vector<const Expr*>> matched = match_arguments(expr, *signature, nullptr, reporter_);
  if (!matched) {
    result_.faulty.insert(&expr);
    return;
  }
  const std::string& owner = signature->names_loop_of_argument ? (*matched)[0]->word.text : expr.operands[0].word.text;
  for (size_t n = 0; n < matched->size(); ++n) {
    const Expr* argument = (*matched)[n];
    if (argument == nullptr) continue;
    const Argument role = signature->argument(n);
    if (role == Argument::Loop) {
      directive_loop(*argument, owner);
    } else if (expr.word.text == "axis" && argument->kind != Kind::Integer) {
      refuse(*argument, argument->span, "a loop's position must be written as a whole number");
    } else if (role == Argument::Number) {
      expression(*argument);
    } else if (argument->kind != Kind::Name) {
      refuse(*argument, argument->span, role == Argument::Tensor ? "expected a tensor's name" : "expected a name");
    }
  }
  result_.calls[&expr].arguments = *matched;
}

void Resolver::directive_loop(const Expr& expr, const std::string& tensor) {
  if (expr.kind == Kind::Method && expr.word.text == "axis") return directive(expr);
  if (expr.kind != Kind::Name) {
    refuse(expr, expr.span, "expected a loop").help = {
        fmt::format("a loop is a binder's name, a name that a directive gave, or `{}.axis(0)`", tensor)};
    return;
  }
  const auto found = loops_.find({expr.word.text, tensor});
  if (found == loops_.end()) return;
  result_.bindings[&expr.word] = found->second;
  result_.used.insert(found->second);
}

void Resolver::bind_loops(const Statement& statement) {
  const Expr& value = statement.value;
  const size_t count = loops_given_by(value);
  if (!result_.faulty.contains(&value) && !statement.names.empty() && statement.names.size() != count) {
    const Span names = spanning(statement.names.front().span, statement.names.back().span);
    Diagnostic& diagnostic = refuse(value, names,
                                    fmt::format("this {} gives {}, but is bound to {}", backquoted(value.word.text),
                                                counted(count, "loop"), counted(statement.names.size(), "name")));
    if (value.word.text == "split") diagnostic.help = {"a split gives one more loop than it has sizes"};
  }
  for (const Name& name : statement.names) {
    if (name.text != kIgnored && &*std::ranges::find(statement.names, name.text, &Name::text) != &name) {
      refuse(value, name.span, backquoted(name.text) + " names two loops");
    }
    loops_[{name.text, value.operands[0].word.text}] = &name;
  }
}

}  // namespace tdsl::syntax
