#include "tensor/ir/expr.h"

#include <algorithm>
#include <bit>

#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/half.h"
#include "tensor/ir/hash.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/look_up.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

/// Passes recurse over expressions, so their height is limited to what a thread's stack holds.
constexpr uint32_t kMaxHeight = 3000;

template <class T>
uint64_t payload_of(const T* pointer) {
  return std::bit_cast<uintptr_t>(pointer);
}

uint64_t payload_of(DotForm form) {
  return static_cast<uint64_t>(form.left) | static_cast<uint64_t>(form.right) << 8 |
         static_cast<uint64_t>(form.depth) << 16;
}

template <class T>
const T* pointer_in(uint64_t payload) {
  return std::bit_cast<const T*>(static_cast<uintptr_t>(payload));
}

uint64_t payload_fingerprint(Expr e) {
  switch (e.op()) {
    case Op::Variable: return hash_of(e.symbol()->name);
    case Op::Read: return mix(e.tensor()->producer->fingerprint, e.tensor()->position);
    case Op::Intrinsic: return hash_of(e.intrinsic().name);
    case Op::Reduce:
    case Op::Across: return hash_of(e.reducer()->name);
    case Op::Require:
    case Op::Shuffle: return 0;
    default: return e->payload;
  }
}

unsigned own_contents(Expr e) {
  switch (e.op()) {
    case Op::Variable: return e.symbol()->role == Symbol::Role::Dimension ? kVariables : kVariables | kIndices;
    case Op::Read:
    case Op::Load: return kReads;
    case Op::Reduce:
    case Op::Fold: return kLoops;
    case Op::Require:
    case Op::Report: return kChecks;
    case Op::Select:
    case Op::And:
    case Op::Or: return kChoices;
    default: return 0;
  }
}

Expr node(Op op, Type type, std::span<const Expr> operands, uint64_t payload = 0) {
  ExprNode made{.op = op, .type = type, .payload = payload, .operand_count = static_cast<uint32_t>(operands.size())};
  const Expr view(&made);
  made.contents = own_contents(view);
  made.fingerprint = mix(mix(static_cast<uint64_t>(op), hash_of(type)), payload_fingerprint(view));
  if (op == Op::Variable) made.depth = view.symbol()->depth;
  for (const Expr operand : operands) {
    made.height = std::max<uint32_t>(made.height, operand->height + 1);
    made.fingerprint = mix(made.fingerprint, operand->fingerprint);
    if (op == Op::Variable) continue;
    made.contents |= operand->contents;
    made.depth = std::max(made.depth, operand->depth);
    if (!operand.is(Op::Variable) || (op != Op::Reduce && op != Op::Fold)) continue;
    for (const Expr bound : operand.operands()) made.contents |= bound->contents;
  }
  if (made.height > kMaxHeight) fail("an expression is nested more than {} operations deep", kMaxHeight);
  return Expr(Arena::current().intern(made, operands));
}

Expr node(Op op, Type type, std::initializer_list<Expr> operands, uint64_t payload = 0) {
  return node(op, type, std::span(operands.begin(), operands.size()), payload);
}

Expr new_variable(std::string_view name, Symbol::Role role, Type type, int depth, std::initializer_list<Expr> range) {
  Arena& arena = Arena::current();
  const Symbol* symbol = arena.make<Symbol>(arena.copy(name), role, depth, arena.next_serial());
  return node(Op::Variable, type, range, payload_of(symbol));
}

int64_t wrapped(DType type, int64_t value) {
  if (type == boolean) return value != 0;
  const int spare = 64 - 8 * size_of(type);
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  return is_signed(type) ? static_cast<int64_t>(high) >> spare : static_cast<int64_t>(high >> spare);
}

bool fits_lanes(Expr condition, int lanes) {
  return condition.dtype() == boolean && (condition.lanes() == 1 || condition.lanes() == lanes);
}

}  // namespace

Expr::Expr(int64_t value) : Expr(integer(i64, value)) {}

int64_t Expr::int_value() const { return static_cast<int64_t>(node_->payload); }
double Expr::float_value() const { return std::bit_cast<double>(node_->payload); }
const Symbol* Expr::symbol() const { return pointer_in<Symbol>(node_->payload); }
Tensor Expr::tensor() const { return pointer_in<TensorNode>(node_->payload); }
Reducer Expr::reducer() const { return Reducer(*pointer_in<ReducerDefinition>(node_->payload)); }
int Expr::member() const { return static_cast<int>(node_->payload); }
const char* Expr::message() const { return pointer_in<char>(node_->payload); }
std::span<const int> Expr::picks() const { return *pointer_in<std::vector<int>>(node_->payload); }
const Intrinsic& Expr::intrinsic() const { return *pointer_in<Intrinsic>(node_->payload); }

DotForm Expr::dot_form() const {
  const uint64_t bits = node_->payload;
  return {static_cast<DType>(bits & 0xff), static_cast<DType>(bits >> 8 & 0xff), static_cast<int>(bits >> 16)};
}

Expr integer(Type type, int64_t value) {
  if (type.element == f32) return real(type, static_cast<float>(value));
  if (is_float(type.element)) return real(type, static_cast<double>(value));
  const auto bits = static_cast<uint64_t>(wrapped(type.element, value));
  return broadcast(node(Op::Constant, type.element, {}, bits), type.lanes);
}

Expr real(Type type, double value) {
  if (!is_float(type.element)) return integer(type, static_cast<int64_t>(value));
  if (type.element != f64) value = static_cast<float>(value);
  if (is_half(type.element)) value = half_value(type.element, half_bits(type.element, static_cast<float>(value)));
  return broadcast(node(Op::Constant, type.element, {}, std::bit_cast<uint64_t>(value)), type.lanes);
}

Expr truth(bool value) { return integer(boolean, value); }

Expr dimension(std::string_view name) { return new_variable(name, Symbol::Role::Dimension, i64, 0, {}); }

Expr index_variable(std::string_view name, Expr first, Expr extent, int depth) {
  ensure(first.type() == i64 && extent.type() == i64, "a range is made of i64 scalars");
  return new_variable(name, Symbol::Role::Index, i64, depth, {first, extent});
}

Expr variable(std::string_view name, Type type, int depth) {
  return new_variable(name, Symbol::Role::Other, type, depth, {});
}

Expr unary(Op op, Expr a) {
  ensure(op >= Op::Neg && op <= Op::Atan, "unary() takes a unary operation");
  ensure(op == Op::Not ? !is_float(a.dtype()) : op <= Op::Abs || is_float(a.dtype()), "the operand's type suits");
  return node(op, a.type(), {a});
}

Expr binary(Op op, Expr a, Expr b) {
  ensure(is_binary(op), "binary() takes a binary operation");
  ensure(a.type() == b.type(), "both operands have one type");
  ensure((op != Op::And && op != Op::Or) || a.dtype() == boolean, "logic is on booleans");
  return node(op, is_comparison(op) ? a.type().with(boolean) : a.type(), {a, b});
}

Expr cast(DType type, Expr a) { return a.dtype() == type ? a : node(Op::Cast, a.type().with(type), {a}); }

Expr bitcast(DType type, Expr a) {
  ensure(size_of(type) == size_of(a.dtype()), "a bitcast keeps the size");
  return a.dtype() == type ? a : node(Op::Bitcast, a.type().with(type), {a});
}

Expr select(Expr condition, Expr if_true, Expr if_false) {
  ensure(if_true.type() == if_false.type() && fits_lanes(condition, if_true.lanes()), "a select's types agree");
  return node(Op::Select, if_true.type(), {condition, if_true, if_false});
}

Expr fma(Expr a, Expr b, Expr c) {
  ensure(a.type() == b.type() && a.type() == c.type() && is_float(a.dtype()), "fma takes floats of one type");
  return node(Op::Fma, a.type(), {a, b, c});
}

Expr extent_from(Expr data) {
  ensure(data.dtype() == i64, "an extent is an i64");
  return node(Op::Extent, data.type(), {data});
}

Expr read(Tensor tensor, const Exprs& indices) {
  ensure(indices.size() == tensor->shape.size(), "a read has one index for each axis");
  for (const Expr index : indices) ensure(index.type() == i64, "an index is an i64 scalar");
  return node(Op::Read, tensor->dtype, indices, payload_of(tensor));
}

Expr reduce(Reducer reducer, const Exprs& axes, Expr term) {
  Exprs operands = axes;
  operands.push_back(term);
  const Exprs parts = parts_of(term);
  ensure(parts.size() == reducer->initial(term.dtype()).size(), "a term is a state of its reducer");
  return node(Op::Reduce, reducer->finish(parts).type(), operands, payload_of(reducer.operator->()));
}

Expr tuple(const Exprs& parts) { return node(Op::Tuple, parts[0].type(), parts); }

Expr require(Expr condition, std::string_view message) {
  return node(Op::Require, boolean, {condition}, payload_of(Arena::current().copy(message)));
}

Expr dot(Expr axis, Expr left, Expr right) {
  const DotForm form{left.dtype(), right.dtype(), static_cast<int>(axis.extent().int_value())};
  return node(Op::Dot, form.sum(), {axis, left, right}, payload_of(form));
}

Expr word_dot(DotForm form, Expr left, Expr right) {
  ensure(left.type() == Type(unsigned_of(form.depth * size_of(form.left)), right.lanes()) &&
             right.dtype() == unsigned_of(form.depth * size_of(form.right)),
         "each word holds a factor's elements");
  return node(Op::WordDot, left.type().with(form.sum()), {left, right}, payload_of(form));
}

Expr fold(Expr step, Expr proceed, const Exprs& states, const Exprs& initial, const Exprs& next) {
  ensure(proceed.type() == boolean, "a fold proceeds on a scalar");
  Exprs operands{step, proceed};
  for (const Exprs* part : {&states, &initial, &next}) {
    ensure(std::ranges::equal(*part, states, {}, &Expr::type, &Expr::type), "a fold's states keep their types");
    operands.insert(operands.end(), part->begin(), part->end());
  }
  return node(Op::Fold, boolean, operands);
}

FoldView::FoldView(Expr fold) : step(fold[0]), proceed(fold[1]) {
  const size_t count = (fold.operands().size() - 2) / 3;
  states = fold.operands().subspan(2, count);
  initial = fold.operands().subspan(2 + count, count);
  next = fold.operands().subspan(2 + 2 * count, count);
}

Expr member(Expr fold, int position) {
  return node(Op::Member, FoldView(fold).states[position].type(), {fold}, position);
}

Expr load(Expr buffer, Expr index, Expr predicate) {
  ensure(buffer.type().handle && index.dtype() == i64 && fits_lanes(predicate, index.lanes()), "a load's types suit");
  return node(Op::Load, Type(buffer.dtype(), index.lanes()), {buffer, index, predicate});
}

Expr ramp(Expr base, Expr stride, int lanes) {
  ensure(base.type() == stride.type() && base.lanes() == 1, "a ramp is made of scalars of one type");
  return node(Op::Ramp, Type(base.dtype(), lanes), {base, stride});
}

Expr broadcast(Expr value, int lanes) {
  if (value.lanes() == lanes) return value;
  ensure(value.lanes() == 1, "only a scalar is broadcast");
  return node(Op::Broadcast, Type(value.dtype(), lanes), {value});
}

Expr across(Reducer reducer, Expr vector) {
  return vector.lanes() == 1 ? vector : node(Op::Across, vector.dtype(), {vector}, payload_of(reducer.operator->()));
}

Expr shuffle(const Exprs& vectors, const std::vector<int>& picks) {
  const Type type(vectors.front().dtype(), static_cast<int>(picks.size()));
  return node(Op::Shuffle, type, vectors, payload_of(make<std::vector<int>>(picks)));
}

Expr report(Expr ok, Expr failed, Expr code, Expr status) {
  ensure(ok.dtype() == boolean && failed.dtype() == boolean && code.type() == i32, "a report's types suit");
  return node(Op::Report, ok.type(), {ok, failed, code, status});
}

Expr call(const Intrinsic& intrinsic, Type result, const Exprs& arguments) {
  ensure(matches(intrinsic, result, arguments), "a call agrees with the intrinsic's declared types");
  return node(Op::Intrinsic, result, arguments, payload_of(&intrinsic));
}

Expr rebuild(Expr e, const Exprs& operands) {
  if (std::ranges::equal(e.operands(), operands)) return e;
  switch (e.op()) {
    case Op::Cast: return cast(e.dtype(), operands[0]);
    case Op::Bitcast: return bitcast(e.dtype(), operands[0]);
    case Op::Select: return select(operands[0], operands[1], operands[2]);
    case Op::Fma: return fma(operands[0], operands[1], operands[2]);
    case Op::WordDot: return word_dot(e.dot_form(), operands[0], operands[1]);
    case Op::Extent: return extent_from(operands[0]);
    case Op::Member: return member(operands[0], e.member());
    case Op::Load: return load(operands[0], operands[1], operands[2]);
    case Op::Across: return across(e.reducer(), operands[0]);
    case Op::Report: return report(operands[0], operands[1], operands[2], operands[3]);
    default: break;
  }
  if (e.is(Op::Intrinsic) && &e.intrinsic() == &kLookUp) return call(kLookUp, operands[0].type(), operands);
  if (is_unary(e.op())) return unary(e.op(), operands[0]);
  if (is_binary(e.op())) return binary(e.op(), operands[0], operands[1]);
  return node(e.op(), e.type(), operands, e->payload);
}

std::optional<int64_t> constant_value(Expr e) {
  if (e.is(Op::Broadcast)) e = e[0];
  if (!e.is(Op::Constant) || is_float(e.dtype())) return std::nullopt;
  return e.int_value();
}

bool ordered_before(Expr a, Expr b) {
  const auto key = [](Expr e) { return std::tuple(e->depth, holds(e, kIndices), e->fingerprint); };
  if (key(a) != key(b) || a == b) return key(a) < key(b);
  const auto last_key = [](Expr e) {
    uint64_t hash = 0;
    for (const Expr read : holds(e, kReads) ? collect(e, Op::Read) : Exprs())
      hash = mix(hash, read.tensor()->producer->hash_of_constants);
    return std::pair(hash, e->serial);
  };
  return last_key(a) < last_key(b);
}

}  // namespace tdsl::ir
