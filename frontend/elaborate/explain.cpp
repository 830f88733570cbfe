// Places what the library throws, and adds notes at the other places involved.
#include <fmt/core.h>

#include <algorithm>

#include "frontend/elaborate/evaluator.h"

namespace tdsl::syntax {
namespace {

using Kind = Expr::Kind;

constexpr size_t kMaxOperandNotes = 3;
constexpr size_t kMaxExpansionNotes = 4;

/// The name that an operand is, or reads from.
const Expr* named_part(const Expr& operand) {
  const Expr& base = operand.kind == Kind::Index ? operand.operands[0] : operand;
  return base.kind == Kind::Name ? &base : nullptr;
}

}  // namespace

Diagnostic& Evaluator::report(Span span, const Error& error) {
  Diagnostic& diagnostic = reporter_.report(span, error.message);
  diagnostic.help = error.help;
  if (span.end == 0 && statement_ != nullptr) {
    diagnostic.error.message = fmt::format("in {}: {}", backquoted(statement_->names[0].text), error.message);
  }
  for (size_t n = expansions_.size(); n-- > 0;) {
    if (n != 0 && expansions_.size() - n >= kMaxExpansionNotes) continue;
    const Expr& call = *expansions_[n];
    diagnostic.notes.push_back(reporter_.remark(call.span, "in this call of " + backquoted(call.word.text)));
  }
  return diagnostic;
}

void Evaluator::explain(const Expr& expr, const Error& error, const std::vector<Value>& operands) {
  std::vector<const Expr*> parts;
  for (const Expr& operand : expr.operands) parts.push_back(&operand);
  const bool is_call = expr.kind == Kind::Call || expr.kind == Kind::Method;
  if (is_call) parts = resolution_.calls.at(&expr).arguments;
  parts.resize(operands.size());

  Span span = expr.span;
  const auto culprit = std::ranges::find(operands, error.culprit, &Value::id);
  if (is_call && culprit != operands.end() && parts[culprit - operands.begin()] != nullptr) {
    span = parts[culprit - operands.begin()]->span;
  }

  std::vector<Remark> notes;
  std::vector<const Name*> noted;
  for (const Expr* const& part : parts) {
    const Expr* name = part != nullptr ? named_part(*part) : nullptr;
    const Name* binding = name != nullptr ? resolution_.binding_of(name->word) : nullptr;
    if (binding == nullptr || binding->span.end == 0 || std::ranges::count(noted, binding) != 0) continue;
    const Value value = name == part ? operands[&part - parts.data()] : values_.at(binding);
    const bool is_plain = value.kind() == Value::Kind::Scalar && value.is_untyped() && !value.as_double();
    if (is_plain || noted.size() == kMaxOperandNotes) continue;
    noted.push_back(binding);
    notes.push_back(
        reporter_.remark(binding->span, fmt::format("{} is {}", backquoted(binding->text), value.describe())));
  }
  Diagnostic& diagnostic = report(span, error);
  diagnostic.notes.insert(diagnostic.notes.begin(), notes.begin(), notes.end());
}

void Evaluator::report_read(Span otherwise, const Error& error) {
  const auto is_blamed = [&](const Read& read) {
    return read.value.id() == error.culprit && (statement_ == nullptr || read.statement == statement_);
  };
  const auto read = std::ranges::find_if(reads_, is_blamed);
  if (read == reads_.end()) {
    report(otherwise, error);
    return;
  }
  if (read->call != nullptr) expansions_ = {read->call};
  explain(*read->expr, error, {read->tensor});
  expansions_.clear();
}

void Evaluator::report_in(const Def& def, const Error& error) {
  for (const Statement& statement : def.body) {
    if (std::ranges::count(statement.names, error.statement, &Name::text) != 0) statement_ = &statement;
  }
  report_read(statement_ != nullptr ? statement_->value.span : def.name.span, error);
  statement_ = nullptr;
}

}  // namespace tdsl::syntax
