#include "frontend/program/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/program/vocabulary.h"

namespace tdsl::syntax {
namespace {

class Matcher {
 public:
  Matcher(const Expr& call, const OperatorInfo& signature, const Name* declaration, Reporter& reporter)
      : call_(call),
        signature_(signature),
        declaration_(declaration),
        reporter_(reporter),
        arguments_(signature.parameters.size()) {}

  std::optional<std::vector<const Expr*>> match() && {
    const size_t first = call_.kind == Expr::Kind::Method ? 1 : 0;
    for (size_t n = first; n < call_.operands.size(); ++n) {
      const Name& label = call_.labels[n];
      const bool matched = label.text.empty() ? add_positional(call_.operands[n]) : add_named(label, call_.operands[n]);
      if (!matched) return std::nullopt;
    }
    std::vector<std::string> missing;
    for (size_t n = 0; n < signature_.parameters.size(); ++n) {
      const Parameter& parameter = signature_.parameters[n];
      if (arguments_[n] == nullptr && parameter.required) missing.push_back(parameter.name);
    }
    if (missing.empty()) return std::move(arguments_);
    refuse(call_.span, fmt::format("this call of {} gives no {}", backquoted(signature_.name), listed(missing, "or")));
    return std::nullopt;
  }

 private:
  bool add_positional(const Expr& argument) {
    if (has_named_) return refuse(argument.span, "a positional argument cannot follow a named one");
    // A program's own parameter may be called `rest...` too.
    const bool takes_more = declaration_ == nullptr && is_variadic(signature_);
    if (positional_ == arguments_.size() && takes_more) arguments_.emplace_back();
    if (positional_ == arguments_.size()) {
      const size_t given = call_.operands.size() - (call_.kind == Expr::Kind::Method ? 1 : 0);
      return refuse(argument.span, fmt::format("{} takes {}, but is given {}", backquoted(signature_.name),
                                               counted(arguments_.size(), "argument"), given));
    }
    arguments_[positional_++] = &argument;
    return true;
  }

  bool add_named(const Name& label, const Expr& argument) {
    has_named_ = true;
    std::vector<std::string> names;
    for (const Parameter& parameter : signature_.parameters) names.push_back(parameter.name);
    const size_t position = std::ranges::find(names, label.text) - names.begin();
    if (position == names.size()) {
      refuse(label.span,
             fmt::format("{} has no parameter named {}", backquoted(signature_.name), backquoted(label.text)));
      reporter_.suggest(label.text, names);
      return false;
    }
    if (arguments_[position] != nullptr)
      return refuse(label.span, fmt::format("{} is given twice", backquoted(label.text)));
    arguments_[position] = &argument;
    return true;
  }

  bool refuse(Span span, std::string message) {
    Diagnostic& diagnostic = reporter_.report(span, std::move(message));
    if (declaration_ != nullptr) {
      diagnostic.notes = {reporter_.remark(declaration_->span, backquoted(signature_.name) + " is defined here")};
    } else {
      diagnostic.help = {"its form is " + signature_.signature()};
    }
    return false;
  }

  const Expr& call_;
  const OperatorInfo& signature_;
  const Name* declaration_;
  Reporter& reporter_;
  std::vector<const Expr*> arguments_;
  size_t positional_ = 0;
  bool has_named_ = false;
};

}  // namespace

std::optional<std::vector<const Expr*>> match_arguments(const Expr& call, const OperatorInfo& signature,
                                                        const Name* declaration, Reporter& reporter) {
  return Matcher(call, signature, declaration, reporter).match();
}

}  // namespace tdsl::syntax
