#include <algorithm>

#include "frontend/builder/node.h"
#include "frontend/program/vocabulary.h"

namespace tdsl {
namespace {

using Kind = syntax::Expr::Kind;
using Role = TermNode::Role;

constexpr int kMaxRepeatableSize = 12;

/// Literals, names, and small scalars and lists made of them are repeated. A tensor that one reads counts as a name,
/// and gets one.
int repeatable_size(const TermNode& node) {
  if (node.role != Role::Expression) return node.role == Role::Compute || node.role == Role::Unpacking ? 0 : 1;
  const bool is_shape = node.kind == Kind::Call && node.word == "shape";
  const bool is_operator = node.kind == Kind::Call && !is_shape && !dtype_named(node.word);
  if (node.kind == Kind::Slice) return 1;
  if (is_operator || node.value.kind() == Value::Kind::Tensor) return 0;
  int size = 1;
  for (const TermNode::Operand& operand : node.operands) {
    const int part = operand.term.is_none() ? 1 : operand.term.node()->repeatable_size;
    const bool is_read = (is_shape || node.kind == Kind::Index) && &operand == node.operands.data();
    if (operand.scope != nullptr || (part == 0 && !is_read)) return 0;
    size += std::max(part, 1);
  }
  return size <= kMaxRepeatableSize ? size : 0;
}

Term literal(Kind kind, Value value, int64_t whole, double real = 0) {
  TermNode node;
  node.kind = kind;
  node.whole = whole;
  node.real = real;
  node.value = value;
  return make_term(std::move(node));
}

/// The parameter, among the dimensions of the term's builder, whose value is `extent`.
Term dimension_for(const TermNode& node, Value extent) {
  if (node.scope == nullptr) return {};
  for (const Term& dimension : node.scope->builder->dimensions) {
    if (dimension.value().id() == extent.id() || provably(dimension.value() == extent)) return dimension;
  }
  return {};
}

Terms unpacked(const Term& tuple, const std::vector<Value>& members) {
  if (members.size() == 1) return {make_expression(Kind::Member, "", {tuple}, members[0])};
  TermNode node;
  node.role = Role::Unpacking;
  node.whole = std::ssize(members);
  node.operands = {{tuple}};
  const Term unpacking = make_term(std::move(node));
  Terms result;
  for (const Value& value : members) {
    TermNode member;
    member.role = Role::Member;
    member.whole = std::ssize(result);
    member.operands = {{unpacking}};
    member.value = value;
    result.push_back(make_term(std::move(member)));
  }
  return result;
}

}  // namespace

TermNode::~TermNode() {
  std::vector<Operand> pending = std::move(operands);
  while (!pending.empty()) {
    const Operand last = std::move(pending.back());
    pending.pop_back();
    if (last.term.node().use_count() != 1) continue;
    for (Operand& operand : last.term.node()->operands) pending.push_back(std::move(operand));
  }
}

Term make_term(TermNode node) {
  for (const TermNode::Operand& operand : node.operands) {
    if (operand.term.is_none() || operand.term.node()->scope == nullptr) continue;
    const TermScope* open = operand.term.node()->scope->builder->current;
    if (node.scope != nullptr && node.scope->builder != open->builder) throw Error("a term is from another builder");
    if (node.scope == nullptr) node.scope = open;
  }
  node.repeatable_size = repeatable_size(node);
  return Term(std::make_shared<TermNode>(std::move(node)));
}

Term make_expression(Kind kind, std::string_view word, const Terms& operands, Value value) {
  TermNode node;
  node.kind = kind;
  node.word = word;
  node.value = value;
  for (const Term& operand : operands) {
    if (operand.is_none() && kind != Kind::Slice) throw Error("an operand is missing");
    node.operands.push_back({operand});
  }
  return make_term(std::move(node));
}

std::vector<Value> values_of(const Terms& terms) {
  std::vector<Value> values;
  values.reserve(terms.size());
  for (const Term& term : terms) values.push_back(term.value());
  return values;
}

Term Term::truth(bool value) { return literal(Kind::Boolean, value, value ? 1 : 0); }
Term Term::whole(int64_t value) { return literal(Kind::Integer, value, value); }
Term::Term(double number) : Term(literal(Kind::Float, number, 0, number)) {}
Term::Term(DType type) : Term(make_expression(Kind::Name, name_of(type), {}, type)) {}
Term::Term(const char* text) : Term(std::string(text)) {}
Term::Term(const std::string& text) : Term(make_expression(Kind::Text, text, {}, text)) {}
Term::Term(std::initializer_list<Term> items) : Term(Terms(items)) {}
Term::Term(const Terms& items) : Term(make_expression(Kind::List, "", items, values_of(items))) {}
Term::Term(const std::vector<int64_t>& items) : Term(Terms(items.begin(), items.end())) {}
Term::Term(const std::vector<double>& items) : Term(Terms(items.begin(), items.end())) {}

Value Term::value() const { return is_none() ? none : node_->value; }

Term Term::extent(int axis) const {
  const Value extent = value().extent(axis);
  if (const std::optional<int64_t> known = extent.as_int()) return *known;
  if (Term dimension = dimension_for(*node_, extent); !dimension.is_none()) return dimension;
  return make_expression(Kind::Call, "shape", {*this}, value().shape())(axis);
}

Terms Term::shape() const {
  Terms extents;
  for (int axis = 0; axis < rank(); ++axis) extents.push_back(extent(axis));
  return extents;
}

Terms Term::items() const {
  const std::vector<Value> values = value().items();
  const bool is_spelt_out =
      node_->role == Role::Expression && (node_->kind == Kind::List || node_->kind == Kind::Tuple);
  if (!is_spelt_out && value().kind() == Value::Kind::Tuple) return unpacked(*this, values);
  Terms result;
  for (size_t n = 0; n < values.size(); ++n) {
    const Value item = values[n];
    if (is_spelt_out) {
      result.push_back(node_->operands[n].term);
    } else if (item.kind() == Value::Kind::Scalar && is_integer(item.dtype()) && item.as_int()) {
      result.emplace_back(*item.as_int());
    } else {
      result.push_back((*this)(n));
    }
  }
  return result;
}

Term Term::at(const Terms& indices) const {
  Terms operands{*this};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return make_expression(Kind::Index, "", operands, value().at(values_of(indices)));
}

Term Term::unary(const char* op, const Term& a) {
  return make_expression(Kind::Unary, op, {a}, syntax::apply_unary(op, a.value()));
}

Term Term::binary(const char* op, const Term& a, const Term& b) {
  return make_expression(Kind::Binary, op, {a, b}, syntax::find_binary(op)->apply(a.value(), b.value()));
}

}  // namespace tdsl
