#include "frontend/elaborate/schedule.h"

#include <algorithm>
#include <cctype>

#include "frontend/program/vocabulary.h"

namespace tdsl::syntax {
namespace {

/// Whether `name` stands in `message` as a whole word.
bool mentions(std::string_view message, std::string_view name) {
  const auto is_inside = [&](size_t at) {
    return at < message.size() && (std::isalnum(static_cast<unsigned char>(message[at])) != 0 || message[at] == '_');
  };
  for (size_t at = message.find(name); at != std::string_view::npos; at = message.find(name, at + 1)) {
    if (!is_inside(at - 1) && !is_inside(at + name.size())) return true;
  }
  return false;
}

class Scheduler {
 public:
  Scheduler(const tdsl::Def& def, const Resolution& resolution, Evaluator& evaluator, Reporter& reporter)
      : def_(def), resolution_(resolution), evaluator_(evaluator), reporter_(reporter) {}

  void run(const Schedule& schedule) {
    for (const Statement& statement : schedule.directives) {
      const bool is_applied = evaluator_.attempt([&] {
        const std::vector<Loop> loops = direct(statement.value);
        for (size_t n = 0; n < statement.names.size(); ++n) loops_[&statement.names[n]] = loops[n];
        applied_.push_back(&statement);
      });
      if (!is_applied) spoilt_.insert(statement.value.operands[0].word.text);
    }
    if (!spoilt_.empty()) return;
    try {
      def_.check_schedule();
    } catch (const Error& error) {
      evaluator_.report(last_directive_for(error.statement, schedule), error);
    }
  }

 private:
  std::vector<Loop> direct(const Expr& directive) {
    if (resolution_.faulty.contains(&directive)) throw Abandoned();
    const Stage stage = tensor(directive.operands[0]);
    const std::vector<const Expr*>& arguments = resolution_.calls.at(&directive).arguments;
    Stage::Arguments given;
    for (size_t n = 0; n < arguments.size(); ++n) {
      if (arguments[n] == nullptr) continue;
      const Expr& argument = *arguments[n];
      if (resolution_.faulty.contains(&argument)) throw Abandoned();
      switch (find_method(directive.word.text)->argument(n)) {
        case DirectiveInfo::Argument::Loop: given.loops.push_back(loop(argument)); break;
        case DirectiveInfo::Argument::Tensor: given.tensors.push_back(tensor(argument)); break;
        case DirectiveInfo::Argument::Word: given.word = argument.word.text; break;
        case DirectiveInfo::Argument::Number: given.numbers.push_back(evaluator_.evaluate(argument)); break;
      }
    }
    try {
      if (directive.word.text == "axis") return {stage.axis(position_in(*arguments[0]))};
      return stage.direct(directive.word.text, given);
    } catch (const Error& error) {
      explain(directive, error);
      throw Abandoned();
    }
  }

  /// What follows a refused directive on the same tensor would most likely fail because of it.
  Stage tensor(const Expr& name) {
    if (spoilt_.contains(name.word.text)) throw Abandoned();
    return evaluator_.at(name.span, [&] { return def_[name.word.text]; });
  }

  Loop loop(const Expr& expr) {
    if (expr.kind == Expr::Kind::Method) return direct(expr)[0];
    const Name* binding = resolution_.binding_of(expr.word);
    return binding != nullptr ? loops_.at(binding) : Loop(expr.word.text);
  }

  /// Points at the argument that the message names, and at the earlier directive that replaced or made it.
  void explain(const Expr& directive, const Error& error) {
    std::vector<const Expr*> named;
    for (size_t n = 1; n < directive.operands.size(); ++n) {
      const Expr& argument = directive.operands[n];
      if (argument.kind == Expr::Kind::Name && mentions(error.message, argument.word.text)) {
        named.push_back(&argument);
      }
    }
    Diagnostic& diagnostic = evaluator_.report(named.size() == 1 ? named[0]->span : directive.span, error);
    if (named.size() != 1) return;
    const std::string& name = named[0]->word.text;
    for (const Statement* earlier : applied_) {
      const Expr& value = earlier->value;
      const bool is_same_tensor = value.operands[0].word.text == directive.operands[0].word.text;
      const bool replaces = (value.word.text == "split" || value.word.text == "fuse") && is_same_tensor &&
                            std::ranges::any_of(value.operands.begin() + 1, value.operands.end(),
                                                [&](const Expr& each) { return each.word.text == name; });
      if (replaces) diagnostic.notes = {reporter_.remark(value.span, backquoted(name) + " is replaced here")};
      const auto made = std::ranges::find(earlier->names, name, &Name::text);
      if (made == earlier->names.end() || resolution_.binding_of(named[0]->word) != nullptr) continue;
      diagnostic.notes = {reporter_.remark(
          made->span, "this " + backquoted(name) + " is a loop of " + backquoted(value.operands[0].word.text))};
    }
  }

  static Span last_directive_for(const std::string& tensor, const Schedule& schedule) {
    Span span = schedule.def.span;
    bool is_placed = false;
    for (const Statement& statement : schedule.directives) {
      const bool places = statement.value.word.text == "compute_at" || statement.value.word.text == "inline";
      if (statement.value.operands[0].word.text != tensor || (is_placed && !places)) continue;
      span = statement.value.span;
      is_placed = places;
    }
    return span;
  }

  const tdsl::Def& def_;
  const Resolution& resolution_;
  Evaluator& evaluator_;
  Reporter& reporter_;
  std::unordered_map<const Name*, Loop> loops_;
  std::vector<const Statement*> applied_;
  std::unordered_set<std::string> spoilt_;
};

}  // namespace

void apply_schedule(const Schedule& schedule, const tdsl::Def& def, const Resolution& resolution, Evaluator& evaluator,
                    Reporter& reporter) {
  Scheduler(def, resolution, evaluator, reporter).run(schedule);
}

}  // namespace tdsl::syntax
