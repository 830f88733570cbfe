// Statements and expressions as C++ that makes the calls which the elaborator makes.
//
// Values are pure, so axes and the statements of blocks can be declared ahead of the statement that holds them. Only
// the arms of an `if` and the bodies of loops become lambdas.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontend/program/resolve.h"
#include "printer/cpp_code.h"
#include "printer/cpp_names.h"

namespace tdsl::printer {

/// What the functions of one generator share.
struct CppContext {
  const syntax::Resolution& resolution;
  Identifiers identifiers;
  /// By where they are bound: values, helpers and defs.
  std::unordered_map<const syntax::Name*, std::string> names;
  /// The bindings that are data members, declared apart from the statement that assigns them.
  std::unordered_set<const syntax::Name*> members;
  std::unordered_set<const syntax::Name*> dimensions;
  /// For each path in a `load`, the C++ for it.
  std::map<std::string, std::string> files;
};

/// Collects the lines of one function or lambda. The identifiers that it takes are free again when it is gone.
class CppFunction {
 public:
  explicit CppFunction(CppContext& context, int depth = 0)
      : context_(context), mark_(context.identifiers.mark()), depth_(depth) {}
  ~CppFunction() { context_.identifiers.release(mark_); }
  CppFunction(const CppFunction&) = delete;
  CppFunction& operator=(const CppFunction&) = delete;

  const std::vector<std::string>& lines() const { return lines_; }
  void add(std::string line) { lines_.push_back(std::move(line)); }

  /// Gives `name` an identifier, unless it has one as a member.
  const std::string& acquire(const syntax::Name& name);
  /// The line that gives the acquired `name` its value.
  void assign(const syntax::Name& name, const std::string& value);
  /// "Value x" for a parameter; just "Value" if it is unused.
  std::string parameter(const syntax::Name& name);

  /// A statement of a def, which `let` names; with `line` if that is not 0.
  void top_statement(const syntax::Statement& statement, int line);
  /// The same as declarations of data members, which keep the identifiers that its names already have.
  void constant(const syntax::Statement& statement);

  /// May add lines that the code needs.
  Code expression(const syntax::Expr& expr);
  Code shape(const syntax::Type& type);
  Code annotated(const syntax::Name& name, const Code& value, const syntax::Type& type);
  /// A body that gives the value of `result`.
  std::string returning(const syntax::Expr& result);

 private:
  void bind(const syntax::Statement& statement, std::string_view naming, int line);
  /// It has the form that `tdsl::weight` stands for.
  bool is_weight(const syntax::Statement& statement) const;
  Code value_of(const syntax::Statement& statement);
  void name_members(const syntax::Statement& statement, const Code& value, std::string_view naming, int line);
  Code temporary(std::string_view name, const Code& value);
  void declare(const std::string& identifier, const std::string& value);

  Code translate(const syntax::Expr& expr);
  Codes expressions(const std::vector<syntax::Expr>& exprs);
  Codes arguments(const syntax::Expr& call);
  Code name(const syntax::Expr& expr);
  Code axes(const std::vector<syntax::Binder>& binders);
  Code call(const syntax::Expr& expr);
  Code loop(const syntax::Expr& expr);
  Code lambda(const std::vector<const syntax::Name*>& states, const syntax::Expr& result);

  CppContext& context_;
  size_t mark_;
  /// How many lambdas this is inside.
  int depth_;
  /// The lines are a class's members, among which only declarations can stand.
  bool is_class_ = false;
  std::vector<std::string> lines_;
  /// The last statement took several lines, and so stands apart.
  bool was_long_ = false;
  /// The variables that these lines declare. Each is a `Value`, so one that is free can be assigned again.
  std::unordered_set<std::string> declared_;
};

}  // namespace tdsl::printer
