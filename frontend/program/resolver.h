// The state of name resolution, whose work is in resolve.cpp (declarations), resolve_expr.cpp, resolve_import.cpp
// and resolve_schedule.cpp.
#pragma once

#include <deque>
#include <map>
#include <string_view>

#include "frontend/program/resolve.h"

namespace tdsl::syntax {

class Resolver {
 public:
  Resolver(const Program& program, Reporter& reporter) : program_(program), reporter_(reporter) {}
  Resolution run() &&;

 private:
  /// A helper or a def.
  struct Function {
    const Name* name;
    OperatorInfo signature;
    Callee callee;
    std::vector<std::pair<const Expr*, Function*>> calls;
    /// Expressions in its body; then also those of what it calls.
    int64_t size = 0;
    bool is_too_large = false;
    /// A call may fail at run time even if every shape is known and every input is a float.
    bool may_fail = false;
    std::vector<const Name*> dimensions;
    const Schedule* schedule = nullptr;
    bool is_called = false;
    const Program* file = nullptr;
  };
  struct Binding {
    const Name* name;
    /// An index, a dimension or a `const`: reads indexed only by these are settled at build time.
    bool is_static;
    /// An `inout` parameter, which may be bound again.
    bool is_state = false;
    /// Of one of those: where a block's statement last hid it.
    const Name* hidden_at = nullptr;
  };
  struct LexicalScope {
    std::unordered_map<std::string_view, Binding> names;
    /// The statements of the scope, to explain a name that is used too early.
    const std::vector<Statement>* statements = nullptr;
  };

  void resolve_file(const Program& file);
  void declare_functions();
  void declare_imports();
  /// Null, with a report, if the file has none. With no `wanted` name, it is `main` or the only one.
  Function* imported_def(const Import& import, const Expr& call, const Name* wanted);
  bool call_import(const Expr& expr);
  void resolve_helper(Function& function);
  void resolve_def(Function& function);
  void resolve_parameters(Function& function);
  void resolve_states(const Def& def);
  void resolve_outputs(const Def& def);
  std::vector<Function*> order_functions();
  void report_recursion(const Expr& site, const Function& caller, const Function& callee);
  void absorb_callees(Function& function);
  void list_defs(const std::vector<Function*>& order);

  void bind(const Name& name, bool is_static = false);
  const Binding* find(std::string_view name) const;
  std::vector<std::string> visible_names() const;
  bool use(const Name& name);
  void report_undefined(const Name& name);
  void statement(const Statement& statement);
  bool binders(const std::vector<Binder>& binders);
  void expression(const Expr& expr);
  void index(const Expr& expr);
  void call(const Expr& expr);
  void report_unknown_function(const Expr& expr);
  bool arguments(const Expr& expr, const OperatorInfo& signature, Callee callee, const Name* declaration = nullptr);
  void word_argument(const Parameter& parameter, const Expr& argument);
  void over(const Expr& expr);
  void loop(const Expr& expr);
  Diagnostic& refuse(const Expr& expr, Span span, std::string message);

  void resolve_schedule(const Schedule& schedule);
  void directive(const Expr& expr);
  void directive_loop(const Expr& expr, const std::string& tensor);
  void bind_loops(const Statement& statement);

  const Program& program_;
  Reporter& reporter_;
  Resolution result_;
  /// Of all files. The rest is of the file in hand.
  std::deque<Function> functions_;
  const Program* file_ = nullptr;
  std::unordered_map<std::string_view, const Import*> imports_;
  std::unordered_map<std::string_view, Function*> function_names_;
  /// Null in a `const` or a schedule.
  Function* current_ = nullptr;
  std::vector<LexicalScope> scopes_;
  /// How many uses there have been of names that are not static, and of operations that read data.
  int64_t dynamic_uses_ = 0;
  /// The loops that the current schedule has named, by name and tensor.
  std::map<std::pair<std::string_view, std::string_view>, const Name*> loops_;
};

}  // namespace tdsl::syntax
