#include "tensor/arith/simplify.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/facts.h"
#include "tensor/arith/fold.h"
#include "tensor/arith/index_rules.h"
#include "tensor/arith/range.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

/// Whole numbers up to this are exact in f64.
constexpr int64_t kExactInF64 = int64_t{1} << 53;

bool is_number(Expr e, int value) { return e == integer(e.type(), value); }
bool is_int(Expr e) { return is_integer(e.dtype()); }

bool is_commutative(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max || op == Op::BitAnd || op == Op::BitOr ||
         op == Op::BitXor || op == Op::Eq || op == Op::Ne;
}

bool is_power_of_two(Expr e) {
  int exponent = 0;
  if (!e.is(Op::Constant) || is_half(e.dtype())) return false;
  return std::fabs(std::frexp(e.float_value(), &exponent)) == 0.5 && std::abs(exponent) < 100;
}

/// Whether `cast(type, e)` loses nothing.
bool survives_cast(Expr e, DType type) {
  if (is_float(e.dtype())) return type == f64 || (type == f32 && is_half(e.dtype()));
  const Range range = range_of(e);
  if (type == f64) return range.exact && range.lo > -kExactInF64 && range.hi < kExactInF64;
  if (!is_integer(type) || !range.exact) return false;
  const Range limits = range_of(variable("", type));
  return range.lo >= (is_unsigned(type) ? 0 : limits.lo) && range.hi <= limits.hi;
}

Expr element_of_constant(Expr e) {
  const auto* constant = as<Constant>(e.tensor());
  if (constant == nullptr) return {};
  // It may be a trained bias, so the schedule decides whether it becomes a literal.
  if (is_float(e.dtype()) && constant->array.size() == 1 && e.tensor()->rank() > 0) return {};
  int64_t offset = 0;
  for (size_t axis = 0; axis < e.operands().size(); ++axis) {
    const std::optional<int64_t> index = constant_value(e[axis]);
    const int64_t extent = constant->array.shape()[axis];
    if (!index || *index < 0 || *index >= extent) return {};
    offset = offset * extent + *index;
  }
  return constant_at(constant->array, offset);
}

Expr compare_ranges(Expr e) {
  const Range a = range_of(e[0]);
  const Range b = range_of(e[1]);
  if (!a.exact || !b.exact || e.lanes() > 1) return {};
  if (a.hi < b.lo) return truth(!e.is(Op::Eq));
  if (b.hi < a.lo) return truth(e.is(Op::Ne));
  return {};
}

Expr opposite_of(Expr e) {
  if (e.is(Op::Not)) return e[0];
  if (e.is(Op::Eq)) return ne(e[0], e[1]);
  if (e.is(Op::Ne)) return eq(e[0], e[1]);
  if (e.is(Op::Or) && e.lanes() == 1) return both(negate(e[0]), negate(e[1]));
  if (!is_comparison(e.op()) || !is_int(e[0])) return {};
  return e.is(Op::Lt) ? le(e[1], e[0]) : lt(e[1], e[0]);
}

Expr when(bool applies, Expr result) { return applies ? result : Expr(); }

/// A rule gives the replacement for a node, or null where its condition fails. Constants are on the right by then.
struct Rule {
  Op op;
  Expr (*apply)(Expr e);
};

// clang-format off
constexpr Rule kRules[] = {
    {Op::Variable, [](Expr e) { return !e.operands().empty() && is_number(e.extent(), 1) ? e.first() : Expr(); }},
    {Op::Read,     element_of_constant},
    {Op::Require,  [](Expr e) { return when(is_true(e[0]), e[0]); }},
    {Op::Extent,   [](Expr e) { return when(!holds(e, kReads | kLoops) && range_of(e[0]).exact && range_of(e[0]).lo >= 0, e[0]); }},

    {Op::Cast,     [](Expr e) { return e[0].is(Op::Cast) && survives_cast(e[0][0], e[0].dtype()) &&
                                       (is_int(e[0]) || is_float(e.dtype())) ? cast(e.dtype(), e[0][0]) : Expr(); }},
    {Op::Cast,     [](Expr e) { return e[0].is(Op::Select) && e[0][1].is(Op::Constant) && e[0][2].is(Op::Constant)
                                       ? select(e[0][0], cast(e.dtype(), e[0][1]), cast(e.dtype(), e[0][2])) : Expr(); }},
    {Op::Neg,      [](Expr e) { return e[0].is(Op::Neg) ? e[0][0] : Expr(); }},
    {Op::Not,      [](Expr e) { return opposite_of(e[0]); }},

    {Op::Add,      [](Expr e) { return when(is_int(e) && is_number(e[1], 0), e[0]); }},
    {Op::Sub,      [](Expr e) { return when(is_number(e[1], 0), e[0]); }},
    {Op::Mul,      [](Expr e) { return when(is_number(e[1], 1), e[0]); }},
    {Op::Mul,      [](Expr e) { return when(is_int(e) && is_number(e[1], 0), e[1]); }},
    {Op::Div,      [](Expr e) { return when(is_number(e[1], 1), e[0]); }},
    {Op::Div,      [](Expr e) { return !is_int(e) && is_power_of_two(e[1]) ? e[0] * (integer(e.type(), 1) / e[1]) : Expr(); }},
    {Op::Pow,      [](Expr e) { return when(is_number(e[1], 1), e[0]); }},
    {Op::Pow,      [](Expr e) { return is_number(e[1], 2) ? e[0] * e[0] : Expr(); }},
    {Op::Min,      [](Expr e) { return when(e[0] == e[1] || e[1] == identity_of(Reducer::Min, e.dtype()), e[0]); }},
    {Op::Max,      [](Expr e) { return when(e[0] == e[1] || e[1] == identity_of(Reducer::Max, e.dtype()), e[0]); }},
    {Op::BitOr,    [](Expr e) { return when(is_number(e[1], 0), e[0]); }},
    {Op::BitAnd,   [](Expr e) { return when(is_number(e[1], -1), e[0]); }},

    {Op::Eq,       compare_ranges},
    {Op::Ne,       compare_ranges},
    {Op::Lt,       compare_ranges},
    {Op::Le,       compare_ranges},
    {Op::And,      [](Expr e) { return when(is_true(e[0]) || is_false(e[1]), e[1]); }},
    {Op::And,      [](Expr e) { return when(is_false(e[0]) || is_true(e[1]), e[0]); }},
    {Op::And,      [](Expr e) { return when(e->height < 32 && std::ranges::count(conjuncts(e[0]), e[1]) > 0, e[0]); }},
    {Op::And,      [](Expr e) { return e[1].is(Op::And) && e->height < 32 ? both(both(e[0], e[1][0]), e[1][1]) : Expr(); }},
    {Op::Or,       [](Expr e) { return when(is_false(e[0]) || is_true(e[1]), e[1]); }},
    {Op::Or,       [](Expr e) { return when(is_true(e[0]) || is_false(e[1]) || e[0] == e[1], e[0]); }},

    {Op::Select,   [](Expr e) { return when(is_true(e[0]) || e[1] == e[2], e[1]); }},
    {Op::Select,   [](Expr e) { return when(is_false(e[0]), e[2]); }},
    {Op::Select,   [](Expr e) { return e[1].is(Op::Select) && e[1][0] == e[0] ? select(e[0], e[1][1], e[2]) : Expr(); }},
    {Op::Select,   [](Expr e) { return e[2].is(Op::Select) && e[2][0] == e[0] ? select(e[0], e[1], e[2][2]) : Expr(); }},
    {Op::Select,   [](Expr e) { return when(e[1].is(Op::Load) && e[1][2] == e[0] && is_number(e[2], 0), e[1]); }},
    {Op::Load,     [](Expr e) { return when(is_false(e[2]), integer(e.type(), 0)); }},
    {Op::Report,   [](Expr e) { return when(is_false(e[1]), e[0]); }},
};
// clang-format on

Expr simplify_index(Expr e) {
  if (is_comparison(e.op())) return e[0].type() == i64 ? simplify_comparison(e) : e;
  if (e.type() != i64) return e;
  switch (e.op()) {
    case Op::Neg:
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return simplify_sum(e);
    case Op::Div: return simplify_quotient(e);
    case Op::Mod: return simplify_remainder(e);
    case Op::Min:
    case Op::Max: return simplify_extremum(e);
    default: return e;
  }
}

Expr simplify_node(Expr e) {
  if (const Expr constant = fold_constants(e)) return constant;
  if (is_commutative(e.op()) && e[0].is(Op::Constant)) e = binary(e.op(), e[1], e[0]);
  for (const Rule& rule : kRules) {
    if (!e.is(rule.op)) continue;
    if (const Expr replacement = rule.apply(e)) return simplify(replacement);
  }
  return simplify_index(e);
}

}  // namespace

Expr simplify(Expr e) {
  if (e->simplified != nullptr) return Expr(e->simplified);
  const Expr result = simplify_node(map_operands(e, [](Expr operand) { return simplify(operand); }));
  e->simplified = result.node();
  if (result->simplified == nullptr) result->simplified = result.node();
  return result;
}

Exprs simplify(const Exprs& list) {
  Exprs result;
  for (const Expr e : list) result.push_back(simplify(e));
  return result;
}

Expr product(const Exprs& factors) {
  Expr result = 1;
  for (const Expr factor : factors) result = simplify(result * factor);
  return result;
}

}  // namespace tdsl::ir
