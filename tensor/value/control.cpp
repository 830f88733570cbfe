// Branches and recurrences.
#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"
#include "tensor/value/scope.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Tensor;
using ir::Tensors;
using Kind = Value::Kind;
using Values = std::vector<Value>;

Values members_of(Value value) { return value.kind() == Kind::Tuple ? value.items() : Values(1, value); }
Value shaped_like(Value pattern, const Values& members) {
  return pattern.kind() == Kind::Tuple ? tuple(members) : members[0];
}

/// Whether a scalar is only safe to evaluate under a branch: it needs a tensor that is not there in any case.
bool needs_work(Value value) {
  return std::ranges::any_of(ir::tensors_read(to_expr(value)), [](Tensor tensor) {
    return ir::as<ir::Input>(tensor) == nullptr && ir::as<ir::State>(tensor) == nullptr && tensor->name.empty();
  });
}

Value branch(Expr condition, Value if_true, Value if_false) {
  const Values a = members_of(if_true);
  const Values b = members_of(if_false);
  const auto refuse = [&] { fail("the arms of 'if' give {} and {}", if_true.describe(), if_false.describe()); };
  if (a.size() != b.size() || (if_true.kind() == Kind::Tuple) != (if_false.kind() == Kind::Tuple)) refuse();

  Values results(a.size());
  ir::Branch definition{condition};
  std::vector<ir::ResultType> types;
  std::vector<size_t> places;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].kind() == Kind::Tuple || b[i].kind() == Kind::Tuple) {
      results[i] = branch(condition, a[i], b[i]);
      continue;
    }
    const Values arms = unify("'if'", {a[i], b[i]});
    if (arms[0].rank() != arms[1].rank()) refuse();
    if (arms[0].rank() == 0 && !needs_work(arms[0]) && !needs_work(arms[1])) {
      const Typing typing = std::max(arms[0].node()->typing, arms[1].node()->typing);
      results[i] = wrap(ir::simplify(ir::select(condition, to_expr(arms[0]), to_expr(arms[1]))), typing);
      continue;
    }
    definition.if_true.push_back(to_tensor(arms[0]));
    definition.if_false.push_back(to_tensor(arms[1]));
    ir::ResultType type{definition.if_true.back()->dtype, definition.if_true.back()->shape};
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      const Expr other = definition.if_false.back()->shape[axis];
      if (type.shape[axis] != other) type.shape[axis] = to_extent(wrap(ir::select(condition, type.shape[axis], other)));
    }
    types.push_back(type);
    places.push_back(i);
  }
  if (!places.empty()) {
    for (const Tensor result : make_operation(std::move(definition), types)->results) {
      result->label = "if";
      results[places[result->position]] = wrap(result);
    }
  }
  return shaped_like(if_true, results);
}

/// A loop's body, built over placeholders for its states.
struct Body {
  Values initial;
  Tensors states;
  Values next;
  Expr proceed = ir::truth(true);
};

Value filled(Value scalar, const Values& shape) {
  const Exprs axes = ir::axes_over(to_shape(shape));
  return wrap(ir::make_compute("fill", axes, to_expr(scalar)), scalar.node()->typing);
}

/// Moves an initial value toward the type and shape that one step gives it. Returns whether it changed.
bool adapt(Value& initial, Value next) {
  const Value before = initial;
  if (initial.is_untyped()) initial = unify("a loop's state", {initial, next})[0];
  if (initial.rank() == 0 && next.rank() > 0) initial = filled(initial, next.shape());
  return initial.is_untyped() != before.is_untyped() || initial.dtype() != before.dtype() ||
         initial.rank() != before.rank();
}

Body build_body(Expr step, Value initial, const FunctionRef<Value(Value)>* proceed, FunctionRef<Value(Value)> next) {
  const OpenBody scope(step);
  Body body{members_of(initial)};
  for (Value& value : body.initial) value = numeric(value);
  while (true) {
    body.states.clear();
    Values placeholders;
    for (const Value value : body.initial) {
      const ValueNode& node = *value.node();
      const ir::ResultType type{node.tensor != nullptr ? node.tensor->dtype : node.scalar.dtype(),
                                to_shape(value.shape())};
      body.states.push_back(make_operation(ir::State{step}, {type})->results[0]);
      body.states.back()->label = "state";
      placeholders.push_back(wrap(body.states.back(), node.typing));
    }
    const Value state = shaped_like(initial, placeholders);
    const Value result = next(state);
    body.next = members_of(result);
    if (body.next.size() != body.initial.size()) {
      fail("a loop carries {} value{}, but its body gives {}", body.initial.size(), body.initial.size() == 1 ? "" : "s",
           result.describe());
    }

    bool changed = false;
    for (size_t i = 0; i < body.next.size(); ++i)
      changed |= adapt(body.initial[i], body.next[i] = numeric(body.next[i]));
    if (changed) continue;
    if (std::ranges::any_of(body.initial, &Value::is_untyped)) {
      for (Value& value : body.initial) value = settle(value);
      continue;
    }
    if (proceed != nullptr) {
      const Value condition = (*proceed)(state);
      if (condition.kind() != Kind::Scalar || condition.dtype() != boolean) {
        fail("'while' needs a scalar bool, not {}", condition.describe());
      }
      body.proceed = to_expr(condition);
    }
    return body;
  }
}

/// Makes each next value have exactly the type and shape of its state.
void conform_to_states(Body& body) {
  for (size_t i = 0; i < body.next.size(); ++i) {
    const Value state = wrap(body.states[i]);
    Value& next = body.next[i];
    const std::string message =
        fmt::format("a loop's state is {}, but its body gives {}", state.describe(), next.describe());
    if (!next.is_untyped() && next.dtype() != state.dtype()) throw Error(message);
    if (next.rank() == 0 && state.rank() > 0) next = filled(next, state.shape());
    next = conform(meet(next, state.dtype()), state.shape(), message);
  }
}

/// The loop as one expression, if it carries only scalars and makes no tensors on the way.
std::optional<Values> as_scalar_fold(Expr step, const Body& body) {
  if (std::ranges::any_of(body.states, &ir::TensorNode::rank)) return std::nullopt;
  const Expr own_step = ir::index_variable(step.symbol()->name, step.first(), step.extent());
  ir::ExprMap replacements{{step, own_step}};
  Exprs states;
  Exprs initial;
  for (size_t i = 0; i < body.states.size(); ++i) {
    states.push_back(ir::variable("state", body.states[i]->dtype));
    replacements.emplace(ir::read(body.states[i], {}), states.back());
    initial.push_back(to_expr(body.initial[i]));
  }
  Exprs parts;
  for (const Value next : body.next) parts.push_back(ir::substitute(to_expr(next), replacements));
  parts.push_back(ir::substitute(body.proceed, replacements));
  if (std::ranges::any_of(parts, [&](Expr e) { return reads_tensor_under(e, {step}); })) return std::nullopt;

  const Expr loop = ir::fold(own_step, parts.back(), states, initial, {parts.begin(), parts.end() - 1});
  Values results;
  for (size_t i = 0; i < states.size(); ++i)
    results.push_back(wrap(ir::simplify(ir::member(loop, static_cast<int>(i)))));
  return results;
}

Values as_tensor_loop(Expr step, const Body& body, bool stacked) {
  // The loop takes a step of its own, so that what depends on that step is its body and no other loop's.
  const Expr own_step = ir::index_variable(step.symbol()->name, 0, step.extent());
  ir::GraphMap map;
  map.replace(step, own_step + step.first());
  ir::Loop loop{.step = own_step, .stacked = stacked};
  std::vector<ir::ResultType> types;
  for (size_t i = 0; i < body.states.size(); ++i) {
    types.push_back({body.states[i]->dtype, body.states[i]->shape});
    loop.states.push_back(make_operation(ir::State{own_step}, {types.back()})->results[0]);
    loop.states.back()->label = "state";
    map.replace(body.states[i], loop.states.back());
    loop.initial.push_back(to_tensor(body.initial[i]));
    loop.next.push_back(to_tensor(body.next[i]));
    if (stacked) types.back().shape.insert(types.back().shape.begin(), ir::simplify(max(step.extent(), 0)));
    check_size(types.back().shape);
  }
  Tensors roots = ir::tensors_read(body.proceed);
  roots.insert(roots.end(), loop.next.begin(), loop.next.end());
  for (const ir::Operation* operation : ir::operations_using(roots, {step})) {
    if (!map.has_replaced(operation->results[0])) map.copy(operation);
  }
  loop.next = map(loop.next);
  loop.proceed = map(body.proceed);

  Values results;
  for (const Tensor result : make_operation(std::move(loop), types)->results) {
    result->label = stacked ? "scan" : "fold";
    results.push_back(wrap(result));
  }
  return results;
}

Value recurrence(Value over, Value initial, const FunctionRef<Value(Value)>* proceed, FunctionRef<Value(Value)> next,
                 bool stacked) {
  const Exprs steps = to_axes(over);
  if (steps.size() != 1) fail("a loop has one step, not {}", steps.size());
  if (members_of(initial).empty()) fail("a loop needs a value to carry");
  Body body = build_body(steps[0], initial, proceed, next);
  conform_to_states(body);
  const std::optional<Values> scalars = stacked ? std::nullopt : as_scalar_fold(steps[0], body);
  return shaped_like(initial, scalars ? *scalars : as_tensor_loop(steps[0], body, stacked));
}

}  // namespace

Value if_else(Value condition, FunctionRef<Value()> if_true, FunctionRef<Value()> if_false) {
  if (condition.kind() != Kind::Scalar || condition.dtype() != boolean) {
    Error error(fmt::format("'if' needs a scalar bool, not {}", condition.describe()));
    if (condition.kind() == Kind::Tensor) error.help.emplace_back("to choose element by element, write c ? a : b");
    error.culprit = condition.id();
    throw error;
  }
  if (const std::optional<bool> known = condition.as_bool()) return *known ? if_true() : if_false();
  const OpenBody scope({});
  const Value first = if_true();
  return branch(resolve(to_expr(condition)), first, if_false());
}

Value scan(Value step, Value initial, FunctionRef<Value(Value)> next) {
  return recurrence(step, initial, nullptr, next, true);
}

Value fold(Value step, Value initial, FunctionRef<Value(Value)> next) {
  return recurrence(step, initial, nullptr, next, false);
}

Value fold(Value step, Value initial, FunctionRef<Value(Value)> proceed, FunctionRef<Value(Value)> next) {
  return recurrence(step, initial, &proceed, next, false);
}

}  // namespace tdsl
