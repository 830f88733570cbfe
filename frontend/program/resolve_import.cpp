#include <fmt/core.h>

#include "frontend/program/resolver.h"

namespace tdsl::syntax {

void Resolver::declare_imports() {
  imports_.clear();
  for (const Import& each : file_->imports) {
    const auto [entry, is_new] = imports_.emplace(each.name.text, &each);
    const auto function = function_names_.find(each.name.text);
    if (!is_new || function != function_names_.end()) {
      reporter_.report(each.name.span, backquoted(each.name.text) + " is defined twice").notes = {reporter_.remark(
          is_new ? function->second->name->span : entry->second->name.span, "it is also defined here")};
    } else if (!each.library) {
      reporter_.report(each.path.span, "this file has not been read").help = {"call `read_imports` on the program"};
    }
  }
}

Resolver::Function* Resolver::imported_def(const Import& import, const Expr& call, const Name* wanted) {
  result_.faulty.insert(&call);
  if (!import.library) return nullptr;
  const Program& library = program_.libraries.at(*import.library);
  std::vector<std::string> names;
  for (Function& function : functions_) {
    if (function.file != &library || function.callee.def == nullptr) continue;
    const std::string& name = names.emplace_back(function.name->text);
    if (wanted != nullptr ? name != wanted->text : name != "main" && library.defs.size() > 1) continue;
    result_.faulty.erase(&call);
    return &function;
  }
  const std::string missing = wanted != nullptr ? wanted->text : "main";
  Diagnostic& diagnostic =
      reporter_.report(call.word.span, fmt::format("'{}' has no def named {}", import.path.text, backquoted(missing)));
  if (!reporter_.suggest(missing, names) && !names.empty())
    diagnostic.help = {fmt::format("it has {}; call one as `{}.{}(...)`", listed(names), import.name.text, names[0])};
  return nullptr;
}

/// Takes `net(...)` and `net.f(...)`, and gives false for any other call.
bool Resolver::call_import(const Expr& expr) {
  const bool is_method = expr.kind == Expr::Kind::Method;
  if (is_method && expr.operands[0].kind != Expr::Kind::Name) return false;
  const std::string& name = (is_method ? expr.operands[0] : expr).word.text;
  const auto found = imports_.find(name);
  if (found == imports_.end()) return false;
  Function* function = imported_def(*found->second, expr, is_method ? &expr.word : nullptr);
  if (function == nullptr) return true;
  OperatorInfo signature = function->signature;
  signature.name = is_method ? name + "." + expr.word.text : name;
  if (arguments(expr, signature, function->callee) && current_ != nullptr)
    current_->calls.emplace_back(&expr, function);
  return true;
}

}  // namespace tdsl::syntax
