#include "tdsl/builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/builder/node.h"
#include "frontend/import/terms.h"
#include "frontend/program/vocabulary.h"
#include "tdsl/registry.h"
#include "tdsl/text.h"

namespace tdsl {
namespace {

using Kind = syntax::Expr::Kind;
using Role = TermNode::Role;

constexpr int64_t kMaxInlineFloats = 8;
constexpr int64_t kMaxInlineIntegers = 32;
constexpr size_t kMaxInlineRank = 32;

/// Opens a scope for as long as it lives.
class OpenScope {
 public:
  explicit OpenScope(Builder::State& state) : state_(state) {
    state.current = &state.scopes.emplace_back(TermScope{&state, state.current});
  }
  ~OpenScope() { state_.current = state_.current->parent; }
  OpenScope(const OpenScope&) = delete;
  OpenScope& operator=(const OpenScope&) = delete;

  const TermScope* scope() const { return state_.current; }

 private:
  Builder::State& state_;
};

TermNode node_in(const TermScope* scope, Role role, Kind kind = Kind::Name, std::string_view word = "") {
  TermNode node;
  node.scope = scope;
  node.role = role;
  node.kind = kind;
  node.word = word;
  return node;
}

Term made_in(const Builder::State& state, Kind kind, std::string_view word, const Terms& operands, Value value) {
  Term term = make_expression(kind, word, operands, value);
  term.node()->scope = state.current;
  return term;
}

Term variable(const TermScope* scope, Role role, const std::string& name, Value value) {
  TermNode node = node_in(scope, role);
  node.name = name;
  node.value = value;
  return make_term(std::move(node));
}

/// Gives `construct` a binder over each extent, and returns their indices.
Terms add_binders(TermNode& construct, const TermScope* inside, const Terms& extents) {
  Terms indices;
  for (const Term& extent : extents) {
    indices.push_back(variable(inside, Role::Axis, "", axis(fmt::format("i{}", indices.size()), extent.value())));
    construct.operands.push_back({.term = extent, .binds = indices.back()});
  }
  return indices;
}

Term bundle(const Terms& members) {
  if (members.empty()) throw Error("a branch or a loop must give at least one value");
  return members.size() == 1 ? members[0] : make_expression(Kind::Tuple, "", members, tuple(values_of(members)));
}

Terms unbundle(const Term& bundled, size_t count) { return count == 1 ? Terms{bundled} : bundled.items(); }

bool fits_in_text(const Array& array) {
  if (array.shape().size() > kMaxInlineRank) return false;
  if (array.size() == 0 || array.size() > (is_float(array.dtype()) ? kMaxInlineFloats : kMaxInlineIntegers))
    return false;
  for (int64_t n = 0; array.dtype() == u64 && n < array.size(); ++n) {
    if (array.data<int64_t>()[n] < 0) return false;
  }
  return true;
}

/// The elements from `next` on, as lists nested over the axes from `axis` on.
Term literals(const Array& array, size_t axis, int64_t& next) {
  if (axis < array.shape().size()) {
    Terms items;
    for (int64_t n = 0; n < array.shape()[axis]; ++n) items.push_back(literals(array, axis + 1, next));
    return items;
  }
  const int64_t index = next++;
  if (array.dtype() == boolean) return array.as_int(index) != 0;
  if (is_integer(array.dtype())) return array.as_int(index);
  return array.dtype() == f32 ? imports::as_written(array.data<float>()[index]) : array.as_double(index);
}

/// A literal, or a list of them, as a default is written in the registry; "?" for anything else.
std::string spelling(const Term& term) {
  const TermNode& node = *term.node();
  if (node.role != Role::Expression) return "?";
  switch (node.kind) {
    case Kind::Integer: return std::to_string(node.whole);
    case Kind::Boolean: return node.whole != 0 ? "true" : "false";
    case Kind::Text: return node.word;
    case Kind::List: {
      std::string text;
      for (const TermNode::Operand& item : node.operands) text += (text.empty() ? "" : ", ") + spelling(item.term);
      return "[" + text + "]";
    }
    default: return "?";
  }
}

/// A word, for a parameter that takes one, is written bare.
Term as_argument(const Parameter& parameter, const Term& term) {
  const TermNode& node = *term.node();
  if (node.kind != Kind::Text || std::ranges::count(parameter.words, node.word) == 0) return term;
  return make_expression(Kind::Name, node.word, {}, node.value);
}

Terms recur(Builder& builder, Builder::State& state, std::string_view word, const Term& count, const Terms& initial,
            const FunctionRef<Term(const Terms&)>* proceed, Builder::Step next) {
  TermNode loop = node_in(state.current, Role::Expression, Kind::Loop, word);
  Terms start;
  for (const Term& term : initial) start.push_back(builder.cast(term.dtype(), term));
  {
    const OpenScope body(state);
    const Term step = add_binders(loop, body.scope(), {count})[0];
    Terms carried;
    for (const Term& term : start) {
      carried.push_back(variable(body.scope(), Role::Carried, "state", none));
      loop.operands.push_back({.term = term, .binds = carried.back()});
    }
    const auto carry = [&](Value value) {
      for (int n = 0; n < std::ssize(carried); ++n)
        carried[n].node()->value = carried.size() == 1 ? value : value.member(n);
    };
    TermNode::Operand condition{.label = std::string(syntax::kWhile)};
    Term result;
    const auto test = [&](Value value) {
      carry(value);
      const OpenScope own(state);
      condition.scope = own.scope();
      condition.term = (*proceed)(carried);
      return condition.term.value();
    };
    const auto advance = [&](Value value) {
      carry(value);
      result = bundle(next(step, carried));
      return result.value();
    };
    const Value first = bundle(start).value();
    if (proceed != nullptr) {
      loop.value = fold(step.value(), first, test, advance);
      loop.operands.push_back(condition);
    } else {
      loop.value = word == "scan" ? scan(step.value(), first, advance) : fold(step.value(), first, advance);
    }
    loop.operands.push_back({result, "", body.scope()});
  }
  return unbundle(make_term(std::move(loop)), initial.size());
}

}  // namespace

Builder::Builder(const std::string& module) : state_(std::make_unique<State>()) {
  state_->module = module;
  state_->current = &state_->scopes.emplace_back(TermScope{state_.get(), nullptr});
}

Builder::~Builder() = default;
Builder::Builder(Builder&&) noexcept = default;
Builder& Builder::operator=(Builder&&) noexcept = default;

Term Builder::dim(const std::string& name) {
  for (const Term& dimension : state_->dimensions) {
    if (dimension.node()->name == name) return dimension;
  }
  return state_->dimensions.emplace_back(variable(&state_->scopes.front(), Role::Parameter, name, tdsl::dim(name)));
}

Term Builder::input(const std::string& name, DType type, const Terms& shape) {
  if (name.empty()) throw Error("an input needs a name");
  for (const Term& other : state_->inputs) {
    if (other.node()->name == name) throw Error(fmt::format("two inputs are named {}", source_name(name)));
  }
  const Term term = variable(&state_->scopes.front(), Role::Parameter, name, tdsl::input(name, type, values_of(shape)));
  for (const Term& extent : shape) term.node()->operands.push_back({extent});
  return state_->inputs.emplace_back(term);
}

void Builder::output(const std::string& name, const Term& term) {
  if (name.empty()) throw Error("an output needs a name");
  if (term.is_none()) throw Error(fmt::format("the output {} has no value", source_name(name)));
  bool is_taken = false;
  for (const NamedTerm& other : state_->outputs) {
    if (other.name == name) throw Error(fmt::format("two outputs are named {}", source_name(name)));
    is_taken |= other.term.node() == term.node();
  }
  bool is_input = false;
  for (const Term& other : state_->inputs) {
    if (other.node()->name != name) continue;
    is_input = other.node() == term.node();
    if (!is_input) throw Error(fmt::format("an input and a different output are both named {}", source_name(name)));
  }
  const TermNode& node = *term.node();
  const bool has_statement = node.role != Role::Parameter && node.role != Role::Weight && node.name == name;
  state_->outputs.push_back({name, is_input || (has_statement && !is_taken) ? term : bind(name, term)});
}

Term Builder::bind(const std::string& name, const Term& term) {
  if (term.is_none()) return term;
  const Value value = let(name, term.value());
  TermNode& node = *term.node();
  if (node.name.empty() && (node.repeatable_size == 0 || node.role == Role::Member)) {
    node.name = name;
    return state_->bound.emplace_back(term);
  }
  TermNode alias = node_in(state_->current, Role::Alias);
  alias.name = name;
  alias.operands = {{term}};
  alias.value = value;
  return state_->bound.emplace_back(make_term(std::move(alias)));
}

Term Builder::constant(const std::string& name, const Array& array) {
  if (fits_in_text(array)) {
    int64_t next = 0;
    return cast(array.dtype(), literals(array, 0, next));
  }
  for (auto [entry, end] = state_->weights.equal_range(array.data()); entry != end; ++entry) {
    const Array& known = entry->second.node()->array;
    if (known.dtype() == array.dtype() && known.shape() == array.shape()) return entry->second;
  }
  const Term term = variable(&state_->scopes.front(), Role::Weight, name, let(name, tdsl::constant(array)));
  term.node()->array = array;
  return state_->weights.emplace(array.data(), term)->second;
}

Term Builder::call(std::string_view name, const Terms& operands, const std::vector<NamedTerm>& options) {
  std::vector<NamedValue> arguments;
  for (const Term& operand : operands) arguments.push_back({"", operand.value()});
  for (const NamedTerm& option : options) arguments.push_back({option.name, option.term.value()});
  TermNode node = node_in(state_->current, Role::Expression, Kind::Call, name);
  node.value = tdsl::call(name, arguments);

  const std::vector<Parameter>& parameters = find_operator(name)->parameters;
  for (size_t n = 0; n < parameters.size(); ++n) {
    const Parameter& parameter = parameters[n];
    const auto option = std::ranges::find(options, parameter.name, &NamedTerm::name);
    const Term term = option != options.end() ? option->term : n < operands.size() ? operands[n] : Term();
    if (term.is_none() || (parameter.role != Parameter::Role::Operand && spelling(term) == parameter.default_text))
      continue;
    const bool by_position = parameter.role != Parameter::Role::Option && node.operands.size() == n;
    node.operands.push_back({as_argument(parameter, term), by_position ? "" : parameter.name});
  }
  return make_term(std::move(node));
}

Term Builder::cast(DType type, const Term& term) {
  const Value value = term.value();
  if (value.kind() != Value::Kind::List && !value.is_untyped() && value.dtype() == type) return term;
  return made_in(*state_, Kind::Call, name_of(type), {term}, tdsl::cast(type, value));
}

Term Builder::select(const Term& condition, const Term& a, const Term& b) {
  const Value value = tdsl::select(condition.value(), a.value(), b.value());
  return made_in(*state_, Kind::Conditional, "", {condition, a, b}, value);
}

Term Builder::tuple(const Terms& members) {
  return made_in(*state_, Kind::Tuple, "", members, tdsl::tuple(values_of(members)));
}

Term Builder::slice(const Term& start, const Term& stop, const Term& step) {
  return made_in(*state_, Kind::Slice, "", {start, stop, step}, tdsl::slice(start.value(), stop.value(), step.value()));
}

Term Builder::require(const Term& term, const Term& condition, const std::string& message) {
  const Value value = tdsl::require(term.value(), condition.value(), message);
  if (provably(condition.value())) return term;
  return made_in(*state_, Kind::Call, "require", {term, condition, message}, value);
}

Term Builder::compute(const Terms& shape, Element element) {
  TermNode node = node_in(state_->current, Role::Compute);
  {
    const OpenScope inside(*state_);
    const Terms indices = add_binders(node, inside.scope(), shape);
    const Term result = element(indices);
    node.operands.push_back({result, "", inside.scope()});
    node.value = tdsl::compute(values_of(indices), result.value());
  }
  return make_term(std::move(node));
}

Term Builder::reduce(std::string_view reducer, const Terms& extents, Element term) {
  const syntax::Reduction* reduction = syntax::find_reduction(reducer);
  if (reduction == nullptr) throw Error(fmt::format("there is no reduction named {}", source_name(reducer)));
  TermNode node = node_in(state_->current, Role::Expression, Kind::Over, reducer);
  {
    const OpenScope inside(*state_);
    const Terms indices = add_binders(node, inside.scope(), extents);
    const Term result = term(indices);
    node.operands.push_back({result, "", inside.scope()});
    node.value = reduction->apply(indices.size() == 1 ? indices[0].value() : values_of(indices), result.value());
  }
  return make_term(std::move(node));
}

Term Builder::scatter(const Terms& extents, const Term& base, FunctionRef<Update(const Terms&)> update,
                      std::string_view combine) {
  TermNode node = node_in(state_->current, Role::Expression, Kind::Over, "scatter");
  {
    const OpenScope inside(*state_);
    const Terms points = add_binders(node, inside.scope(), extents);
    const auto [indices, value] = update(points);
    const Value word = combine.empty() ? none : Value(std::string(combine));
    node.value = tdsl::scatter(values_of(points), base.value(), values_of(indices), value.value(), word);
    node.operands.push_back({base});
    node.operands.push_back({indices, "", inside.scope()});
    node.operands.push_back({value, "", inside.scope()});
    if (!combine.empty()) node.operands.push_back({make_expression(Kind::Name, combine, {}, word), "combine"});
  }
  return make_term(std::move(node));
}

Terms Builder::if_else(const Term& condition, FunctionRef<Terms()> if_true, FunctionRef<Terms()> if_false) {
  TermNode node = node_in(state_->current, Role::Expression, Kind::If);
  node.operands.resize(3);
  node.operands[0].term = condition;
  Terms results;
  const auto arm = [&](int position, FunctionRef<Terms()> make) {
    const OpenScope inside(*state_);
    results = make();
    node.operands[position] = {bundle(results), "", inside.scope()};
    return node.operands[position].term.value();
  };
  node.value = tdsl::if_else(condition.value(), [&] { return arm(1, if_true); }, [&] { return arm(2, if_false); });
  if (node.operands[1].term.is_none() || node.operands[2].term.is_none()) return results;
  return unbundle(make_term(std::move(node)), results.size());
}

Terms Builder::scan(const Term& count, const Terms& initial, Step next) {
  return recur(*this, *state_, "scan", count, initial, nullptr, next);
}

Terms Builder::fold(const Term& count, const Terms& initial, Step next) {
  return recur(*this, *state_, "fold", count, initial, nullptr, next);
}

Terms Builder::fold(const Term& count, const Terms& initial, FunctionRef<Term(const Terms&)> proceed, Step next) {
  return recur(*this, *state_, "fold", count, initial, &proceed, next);
}

Program Builder::finish() const { return write_program(*state_).program; }

std::vector<std::string> Builder::names_of(const Terms& terms) const {
  WrittenProgram written = write_program(*state_);
  std::vector<std::string> names;
  for (const Term& term : terms) names.push_back(written.names[term.node().get()]);
  return names;
}

}  // namespace tdsl
