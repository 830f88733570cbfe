// Shrinks a failure by trying small edits of its syntax, and keeping each that still fails in the same way.
#include <algorithm>

#include "tests/property/isolate.h"
#include "tests/property/trial.h"

namespace tdsl::property {
namespace {

using syntax::Expr;
using Kind = Expr::Kind;

/// Each check compiles a program, so a shrink that is slow stops early.
constexpr int kMaxChecks = 600;

std::string kind_of(const std::string& failure) { return failure.substr(0, failure.find(':')); }

class Shrinker {
 public:
  Shrinker(Trial trial, const std::string& failure)
      : trial_(std::move(trial)), program_(parse_program(trial_.source)), kind_(kind_of(failure)) {
    program_.module.clear();
  }

  Trial shrink() && {
    for (std::string before; before != trial_.text() && checks_ < kMaxChecks;) {
      before = trial_.text();
      simplify_options();
      drop_from(program_.schedules);
      choose_outputs();
      for (syntax::Schedule& schedule : program_.schedules) drop_from(schedule.directives);
      drop_from(main().body);
      turn_into_inputs();
      for (syntax::Statement& statement : main().body) simplify(statement.value);
      drop_from(main().parameters);
      drop_from(program_.constants);
      drop_from(program_.helpers);
      drop_from(program_.defs, 1);
      shrink_sizes();
    }
    return trial_;
  }

 private:
  syntax::Def& main() { return program_.defs.back(); }

  bool still_fails() {
    Trial candidate = trial_;
    candidate.source = print_source(program_);
    const auto elaborates = [&] { return std::string(elaborate(parse_program(candidate.source)).back().name()); };
    if (checks_ >= kMaxChecks || !isolated(elaborates).returned) return false;
    ++checks_;
    const std::string failure = check(candidate);
    if (failure.empty() || kind_of(failure) != kind_) return false;
    trial_.source = candidate.source;
    return true;
  }

  /// Keeps the change if the failure stays.
  template <class T>
  bool try_setting(T& place, T value) {
    std::swap(place, value);
    if (still_fails()) return true;
    std::swap(place, value);
    return false;
  }

  /// From the last, since later ones use earlier ones. The last `kept` stay.
  template <class T>
  void drop_from(std::vector<T>& items, size_t kept = 0) {
    for (size_t n = items.size() - kept; n-- > 0;) {
      std::vector<T> fewer = items;
      fewer.erase(fewer.begin() + n);
      try_setting(items, std::move(fewer));
    }
  }

  void simplify_options() {
    if (trial_.threads != 1) try_setting(trial_.threads, 1);
    if (!trial_.cpu.empty()) try_setting(trial_.cpu, std::string());
    if (!trial_.plain) try_setting(trial_.plain, true);
  }

  /// The earliest statement that goes wrong by itself; failing that, fewer outputs.
  void choose_outputs() {
    for (const syntax::Statement& statement : main().body) {
      for (const syntax::Name& name : statement.names) {
        if (main().outputs.size() == 1 && main().outputs[0].name.text == name.text) return;
        if (try_setting(main().outputs, {{name}})) return;
      }
    }
    if (main().outputs.size() > 1) drop_from(main().outputs);
  }

  void turn_into_inputs() {
    for (size_t n = 0; n + 1 < main().body.size(); ++n) {
      Program probe = program_;
      probe.schedules.clear();
      probe.defs.back().outputs = {{main().body[n].names[0]}};
      const Outcome signature = isolated([&] { return elaborate(probe).back().signature(); });
      if (!signature.returned || main().body[n].names.size() != 1) continue;
      const std::string port = signature.text.substr(signature.text.find("-> ") + 3);
      if (port.find_first_of("+-*/(?") != std::string::npos) continue;
      syntax::Def changed = main();
      changed.parameters.push_back(parse_program("def f(" + port + ") -> y {}").defs[0].parameters[0]);
      changed.body.erase(changed.body.begin() + static_cast<ptrdiff_t>(n));
      try_setting(main(), std::move(changed));
    }
  }

  void simplify(Expr& expr) {
    // A remainder may be what keeps floats exact.
    const bool keeps_exact = expr.kind == Kind::Binary && expr.word.text == "%" && kind_ == "wrong value";
    for (size_t n = 0; n < expr.operands.size() && !keeps_exact && expr.kind != Kind::Slice;) {
      const bool can_stand = expr.operands[n].kind != Kind::Slice && (expr.kind != Kind::Index || n == 0);
      n = can_stand && try_setting(expr, expr.operands[n]) ? 0 : n + 1;
    }
    const bool is_compound = !expr.operands.empty() && expr.kind != Kind::Block && expr.kind != Kind::List;
    if (is_compound && try_setting(expr, Expr{.kind = Kind::Integer, .whole = 1})) return;
    drop_from(expr.statements);
    for (syntax::Statement& statement : expr.statements) simplify(statement.value);
    for (Expr& operand : expr.operands) simplify(operand);
  }

  void shrink_sizes() {
    for (auto& [name, size] : trial_.sizes) {
      while (size > 1 && try_setting(size, size / 2)) continue;
    }
  }

  Trial trial_;
  Program program_;
  std::string kind_;
  int checks_ = 0;
};

}  // namespace

Trial shrink(Trial trial, const std::string& failure) { return Shrinker(std::move(trial), failure).shrink(); }

}  // namespace tdsl::property
