// Interprets statements and expressions by calling the library. It has no rules of its own about shapes or types.
#pragma once

#include <unordered_map>
#include <vector>

#include "frontend/program/resolve.h"
#include "tdsl/compute.h"
#include "tdsl/def.h"
#include "tdsl/trace.h"

namespace tdsl::syntax {

/// Abandons a statement whose mistake has been reported, or which uses one that was abandoned.
struct Abandoned {};

class Evaluator {
 public:
  Evaluator(const Program& program, const Resolution& resolution, Reporter& reporter);

  /// Runs `work`, and says whether it got to its end without being abandoned.
  bool attempt(FunctionRef<void()> work);
  /// A statement of a def, or a `const`. If it is abandoned, its names stay unbound.
  void run(const Statement& statement, int line);
  Value evaluate(const Expr& expr);
  /// `value` checked against a stated type.
  Value annotated(const Name& name, Value value, const Type& type);
  Value shape_of(const Type& type);

  /// From here on, notes each value in `trace`.
  void record_in(Trace* trace) { trace_ = trace; }
  void bind(const Name& name, Value value);
  Value look_up(const Name& use);
  /// Makes a def callable.
  void define(const Def& source, const tdsl::Def& def) { defs_.emplace(&source, def); }
  const tdsl::Def& defined(const Def& source) const { return defs_.at(&source); }
  /// From here on, a name without a value is one whose statement was abandoned.
  void end_constants() { in_constants_ = false; }

  /// Reports what the library threw, with a note for each helper being expanded.
  Diagnostic& report(Span span, const Error& error);
  /// Reports a mistake that the library found only when the whole def was made.
  void report_in(const Def& def, const Error& error);

  /// Runs `work`; if the library refuses, reports that at `span` and abandons.
  template <class Work>
  auto at(Span span, Work work) {
    try {
      return work();
    } catch (const Error& error) {
      report(span, error);
      throw Abandoned();
    }
  }

 private:
  /// A read of a tensor, which may turn out to be out of bounds.
  struct Read {
    const Expr* expr;
    Value tensor;
    Value value;
    const Statement* statement;
    /// The outermost call of a helper that it is in, if any.
    const Expr* call;
  };

  void execute(const Statement& statement, FunctionRef<Value(const Name&, Value)> name);
  Value dispatch(const Expr& expr, std::vector<Value>& operands);
  Value axes(const std::vector<Binder>& binders);
  Value call(const Expr& expr, std::vector<Value>& arguments);
  Value call_builtin(const Expr& expr, const std::vector<Value>& arguments);
  Value expand(const Expr& expr, const Helper& helper, const std::vector<Value>& arguments);
  Value load(const std::string& path, const std::string& key) const;
  Value over(const Expr& expr);
  Value loop(const Expr& expr);
  Value block(const Expr& expr);
  void count_step(const Expr& expr);
  /// At the read that the error blames, if it blames one.
  void report_read(Span otherwise, const Error& error);
  void explain(const Expr& expr, const Error& error, const std::vector<Value>& operands);

  const Program& program_;
  const Resolution& resolution_;
  Reporter& reporter_;
  std::unordered_map<std::string_view, const Array*> weights_;
  /// By binding. There is no recursion, so each has one value at a time.
  std::unordered_map<const Name*, Value> values_;
  std::unordered_map<const Def*, tdsl::Def> defs_;
  std::unordered_set<const Name*> abandoned_;
  bool in_constants_ = true;
  Trace* trace_ = nullptr;

  const Statement* statement_ = nullptr;
  std::vector<const Expr*> expansions_;
  std::vector<Read> reads_;
  int depth_ = 0;
  int64_t steps_ = 0;
  int64_t loop_bodies_ = 0;
};

}  // namespace tdsl::syntax
