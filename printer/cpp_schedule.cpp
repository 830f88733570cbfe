#include "printer/cpp_schedule.h"

#include <fmt/core.h>

#include "frontend/program/vocabulary.h"
#include "printer/layout.h"

namespace tdsl::printer {
namespace {

using syntax::Expr;

class SchedulePrinter {
 public:
  explicit SchedulePrinter(CppContext& context)
      : context_(context), body_(context), def_(context.identifiers.acquire("def")) {}

  std::string print(const std::string& name, const syntax::Schedule& schedule) {
    for (const syntax::Statement& statement : schedule.directives) {
      const std::string call = directive(statement.value).text + ";";
      std::vector<std::string> loops;
      for (const syntax::Name& loop : statement.names) loops.push_back(body_.acquire(loop));
      if (loops.empty()) {
        body_.add(call);
      } else {
        body_.add(group((loops.size() == 1 ? "Loop " + loops[0] : enclose("auto [", loops, "]")) + " = " + call));
      }
    }
    body_.add(def_ + ".check_schedule();");
    return fmt::format("void {}(const Def& {}) {}", name, def_, braces(body_.lines()));
  }

 private:
  Code directive(const Expr& expr) {
    const DirectiveInfo& info = *syntax::find_method(expr.word.text);
    const Code stage = tensor(expr.operands[0]);
    const std::vector<const Expr*>& arguments = context_.resolution.calls.at(&expr).arguments;
    if (info.name == "axis") return postfix_code(stage, ".axis", {integer_code(syntax::position_in(*arguments[0]))});
    Codes codes;
    for (size_t n = 0; n < arguments.size(); ++n) {
      if (arguments[n] != nullptr) codes.push_back(argument(*arguments[n], info.argument(n)));
    }
    if (!info.parameters.empty() && info.parameters.back().name == "loops...") codes = {braced(codes)};
    return postfix_code(stage, "." + info.method, codes);
  }

  Code argument(const Expr& expr, DirectiveInfo::Argument role) {
    if (role == DirectiveInfo::Argument::Tensor) return tensor(expr);
    if (role == DirectiveInfo::Argument::Number) return without_braces(body_.expression(expr));
    if (expr.kind == Expr::Kind::Method) return directive(expr);
    const syntax::Name* loop = context_.resolution.binding_of(expr.word);
    return loop != nullptr ? Code{context_.names.at(loop)} : string_code(expr.word.text);
  }

  /// Declared where it is first needed, since an earlier directive may be what makes it.
  Code tensor(const Expr& expr) {
    const auto [entry, is_new] = stages_.try_emplace(expr.word.text);
    if (is_new) {
      entry->second = context_.identifiers.acquire(expr.word.text);
      body_.add(fmt::format("Stage {} = {}[{}];", entry->second, def_, cpp_string(expr.word.text)));
    }
    return {entry->second};
  }

  CppContext& context_;
  CppFunction body_;
  std::string def_;
  std::unordered_map<std::string, std::string> stages_;
};

}  // namespace

std::string schedule_function(const std::string& name, const syntax::Schedule& schedule, CppContext& context) {
  return SchedulePrinter(context).print(name, schedule);
}

}  // namespace tdsl::printer
