#include "frontend/elaborate/evaluator.h"

#include <fmt/core.h>

#include "frontend/program/files.h"
#include "frontend/program/vocabulary.h"

namespace tdsl::syntax {
namespace {

using Kind = Expr::Kind;

/// Limits on helpers within helpers, and on the expressions that one statement may evaluate.
constexpr int kMaxDepth = 3000;
constexpr int64_t kMaxSteps = 10'000'000;
/// A loop's body is built again while the types of its states settle, which nested loops multiply.
constexpr int64_t kMaxLoopBodies = 10'000;

/// One value stands for itself, and several for their tuple.
Value bundle(const std::vector<Value>& members) { return members.size() == 1 ? members[0] : tuple(members); }

}  // namespace

Evaluator::Evaluator(const Program& program, const Resolution& resolution, Reporter& reporter)
    : program_(program), resolution_(resolution), reporter_(reporter) {
  for (const NamedArray& weight : program.weights) weights_.emplace(weight.name, &weight.array);
}

bool Evaluator::attempt(FunctionRef<void()> work) {
  steps_ = 0;
  loop_bodies_ = 0;
  try {
    work();
    return true;
  } catch (const Abandoned&) {
    depth_ = 0;
    expansions_.clear();
    return false;
  }
}

void Evaluator::run(const Statement& statement, int line) {
  statement_ = &statement;
  if (!attempt(
          [&] { execute(statement, [line](const Name& name, Value value) { return let(name.text, value, line); }); })) {
    for (const Name& name : statement.names) abandoned_.insert(&name);
  }
  statement_ = nullptr;
}

void Evaluator::execute(const Statement& statement, FunctionRef<Value(const Name&, Value)> name) {
  if (resolution_.faulty.contains(&statement)) throw Abandoned();
  const Span target = spanning(statement.names.front().span, statement.names.back().span);
  const Value indices = statement.binders ? axes(*statement.binders) : none;
  Value value = evaluate(statement.value);
  if (statement.binders) value = at(statement.value.span, [&] { return compute(indices, value); });
  if (statement.type) value = annotated(statement.names[0], value, *statement.type);
  const int count = static_cast<int>(statement.names.size());
  const std::vector<Value> members =
      count == 1 ? std::vector<Value>(1, value) : at(target, [&] { return unpack(value, count); });
  try {
    for (int n = 0; n < count; ++n) {
      const Name& each = statement.names[n];
      bind(each, count > 1 && each.text == kIgnored ? members[n] : name(each, members[n]));
    }
  } catch (const Error& error) {
    report_read(statement.value.span, error);
    throw Abandoned();
  }
}

Value Evaluator::shape_of(const Type& type) {
  std::vector<Value> extents;
  for (const Expr& extent : type.shape) extents.push_back(evaluate(extent));
  return extents;
}

Value Evaluator::annotated(const Name& name, Value value, const Type& type) {
  const Value shape = shape_of(type);
  return at(type.span, [&] { return annotate(name.text, value, type.element, shape); });
}

void Evaluator::bind(const Name& name, Value value) {
  values_.insert_or_assign(&name, value);
  if (trace_ != nullptr) trace_->names.insert_or_assign(&name, value);
}

Value Evaluator::look_up(const Name& use) {
  const Name* binding = resolution_.binding_of(use);
  if (const auto found = values_.find(binding); found != values_.end()) return found->second;
  if (binding != nullptr && in_constants_ && !abandoned_.contains(binding)) {
    report(use.span, Error(backquoted(use.text) + " is used before it is bound"))
        .notes.push_back(reporter_.remark(binding->span, "it is bound here"));
  }
  throw Abandoned();
}

void Evaluator::count_step(const Expr& expr) {
  if (++depth_ <= kMaxDepth && ++steps_ <= kMaxSteps) return;
  report(expr.span, Error(depth_ > kMaxDepth
                              ? fmt::format("with its helpers expanded, this is nested more than {} deep", kMaxDepth)
                              : fmt::format("this statement expands to more than {} expressions", kMaxSteps)));
  throw Abandoned();
}

Value Evaluator::evaluate(const Expr& expr) {
  if (resolution_.faulty.contains(&expr)) throw Abandoned();
  count_step(expr);
  std::vector<Value> operands;
  try {
    const Value value = dispatch(expr, operands);
    --depth_;
    if (trace_ != nullptr && !value.is_none() &&
        (value.kind() == Value::Kind::Tensor || value.kind() == Value::Kind::Tuple))
      trace_->expressions[&expr].push_back(value);
    return value;
  } catch (const Error& error) {
    explain(expr, error, operands);
    throw Abandoned();
  }
}

/// Leaves the values of the operands, or of a call's arguments, in `operands`.
Value Evaluator::dispatch(const Expr& expr, std::vector<Value>& operands) {
  switch (expr.kind) {
    case Kind::Omitted: return none;
    case Kind::Integer: return expr.whole;
    case Kind::Float: return expr.real;
    case Kind::Boolean: return expr.whole != 0;
    case Kind::Text: return expr.word.text;
    case Kind::Name:
      if (resolution_.words.contains(&expr)) return expr.word.text;
      return resolution_.binding_of(expr.word) != nullptr ? look_up(expr.word) : named_constant(expr.word.text);
    case Kind::Call:
    case Kind::Method: return call(expr, operands);
    case Kind::Over: return over(expr);
    case Kind::Loop: return loop(expr);
    case Kind::Block: return block(expr);
    case Kind::If:
      operands = {evaluate(expr.operands[0])};
      return if_else(
          operands[0], [&] { return evaluate(expr.operands[1]); }, [&] { return evaluate(expr.operands[2]); });
    default: break;
  }
  for (const Expr& operand : expr.operands) operands.push_back(evaluate(operand));
  switch (expr.kind) {
    case Kind::Tuple: return tuple(operands);
    case Kind::Unary: return apply_unary(expr.word.text, operands[0]);
    case Kind::Binary: return find_binary(expr.word.text)->apply(operands[0], operands[1]);
    case Kind::Conditional: return select(operands[0], operands[1], operands[2]);
    case Kind::Slice: return slice(operands[0], operands[1], operands[2]);
    case Kind::Member: return operands[0].member(position_in(expr));
    case Kind::Index: {
      const Value value = operands[0].at(std::vector(operands.begin() + 1, operands.end()));
      reads_.push_back({&expr, operands[0], value, statement_, expansions_.empty() ? nullptr : expansions_.front()});
      return value;
    }
    default: return operands;
  }
}

Value Evaluator::axes(const std::vector<Binder>& binders) {
  std::vector<Value> result;
  for (const Binder& binder : binders) {
    if (binder.bounds.empty()) {
      result.push_back(look_up(binder.name));
      continue;
    }
    const Value first = evaluate(binder.bounds[0]);
    const Value second = binder.bounds.size() == 2 ? evaluate(binder.bounds[1]) : none;
    result.push_back(at(spanning(binder.name.span, binder.bounds.back().span), [&] {
      return second.is_none() ? axis(binder.name.text, first) : axis(binder.name.text, first, second);
    }));
    bind(binder.name, result.back());
  }
  return result.size() == 1 ? result[0] : result;
}

Value Evaluator::call(const Expr& expr, std::vector<Value>& arguments) {
  const Callee& callee = resolution_.calls.at(&expr);
  for (const Expr* argument : callee.arguments) arguments.push_back(argument != nullptr ? evaluate(*argument) : none);
  switch (callee.kind) {
    case Callee::Kind::Helper: return expand(expr, *callee.helper, arguments);
    case Callee::Kind::Builtin: return call_builtin(expr, arguments);
    case Callee::Kind::Def:
      if (in_constants_) throw Error("a `const` cannot call a def; make " + backquoted(expr.word.text) + " a `fn`");
      if (!defs_.contains(callee.def)) throw Abandoned();
      return defs_.at(callee.def).call(arguments);
    case Callee::Kind::Operator: break;
  }
  std::vector<NamedValue> named;
  for (size_t n = 0; n < arguments.size(); ++n) {
    if (!arguments[n].is_none()) named.push_back({callee.signature->parameters[n].name, arguments[n]});
  }
  return tdsl::call(expr.word.text, named);
}

Value Evaluator::call_builtin(const Expr& expr, const std::vector<Value>& arguments) {
  const std::string& name = expr.word.text;
  const auto text = [&](size_t n) { return arguments[n].is_none() ? "" : std::string(arguments[n].text()); };
  if (const std::optional<DType> type = dtype_named(name)) return cast(*type, arguments[0]);
  if (name == "shape") return arguments[0].shape();
  if (name == "load") return load(resolution_.calls.at(&expr).file, text(1));
  if (name == "require") return require(arguments[0], arguments[1], text(2));
  const std::string_view label = resolution_.calls.at(&expr).axis_name;
  return arguments[1].is_none() ? axis(label, arguments[0]) : axis(label, arguments[0], arguments[1]);
}

Value Evaluator::load(const std::string& path, const std::string& key) const {
  if (!path.empty()) return tdsl::load(path_in(program_, path), key);
  const auto found = weights_.find(key);
  if (found == weights_.end()) throw Error("`load` needs the path of a file");
  return constant(*found->second);
}

Value Evaluator::expand(const Expr& expr, const Helper& helper, const std::vector<Value>& arguments) {
  for (size_t n = 0; n < arguments.size(); ++n) bind(helper.parameters[n], arguments[n]);
  expansions_.push_back(&expr);
  const Value value = evaluate(helper.body);
  expansions_.pop_back();
  return value;
}

Value Evaluator::over(const Expr& expr) {
  const Value indices = axes(expr.binders);
  std::vector<Value> arguments;
  for (const Expr* argument : resolution_.calls.at(&expr).arguments) {
    arguments.push_back(argument != nullptr ? evaluate(*argument) : none);
  }
  if (const Reduction* reduction = find_reduction(expr.word.text)) return reduction->apply(indices, arguments[0]);
  return scatter(indices, arguments[0], arguments[1], arguments[2], arguments[3]);
}

Value Evaluator::loop(const Expr& expr) {
  const LoopParts parts = parts_of_loop(expr);
  const Value step = axes(expr.binders);
  std::vector<Value> initial;
  for (const Expr* each : parts.initial) initial.push_back(evaluate(*each));
  const auto given = [&](Value state, const Expr& result) {
    if (++loop_bodies_ > kMaxLoopBodies) {
      Error error(
          fmt::format("the loops of this statement need more than {} passes over their bodies", kMaxLoopBodies));
      error.help = {"a state that starts with its type and shape, as `f32(0)` does, needs only one"};
      throw error;
    }
    for (int n = 0; n < std::ssize(parts.states); ++n)
      bind(*parts.states[n], initial.size() == 1 ? state : state.member(n));
    return evaluate(result);
  };
  const auto next = [&](Value state) { return given(state, expr.operands.back()); };
  if (expr.word.text == "scan") return scan(step, bundle(initial), next);
  if (parts.condition == nullptr) return fold(step, bundle(initial), next);
  return fold(step, bundle(initial), [&](Value state) { return given(state, *parts.condition); }, next);
}

Value Evaluator::block(const Expr& expr) {
  for (const Statement& statement : expr.statements) {
    execute(statement, [](const Name& name, Value value) { return local(name.text, value); });
  }
  return evaluate(expr.operands[0]);
}

}  // namespace tdsl::syntax
