#include "tensor/arith/facts.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

constexpr int kProofSteps = 120;
constexpr int kFactsPerProof = 2;
constexpr int64_t kLargestBound = int64_t{1} << 24;

/// `b - a - 1`, which is not negative exactly where `a < b`.
Polynomial slack(Expr a, Expr b) { return Polynomial::exactly(b) - Polynomial::exactly(a) - 1; }

/// Proves `p >= 0` by replacing one atom after another with whichever of its bounds can only make `p` smaller.
class Prover {
 public:
  explicit Prover(std::vector<Polynomial> facts) : facts_(std::move(facts)) {}

  bool prove(const Polynomial& p, int fact_uses = kFactsPerProof) {
    if (p.overflowed() || --steps_ < 0) return false;
    if (holds_by_ranges(p)) return true;
    if (p.terms().empty()) return false;
    if (fact_uses > 0 && by_facts(p, fact_uses)) return true;
    // A product that may wrap does not grow with its factors.
    const auto may_wrap = [](const Term& term) { return term.monomial.is(Op::Mul) && !range_of(term.monomial).exact; };
    const Expr atom = std::ranges::any_of(p.terms(), may_wrap) ? Expr() : innermost_atom(p);
    return atom && eliminate(p, atom, fact_uses);
  }

 private:
  static bool holds_by_ranges(const Polynomial& p) {
    int64_t least = p.constant();
    for (const auto& [monomial, coefficient] : p.terms()) {
      const Range range = range_of(monomial);
      int64_t bound = coefficient > 0 ? range.lo : range.hi;
      if (bound == INT64_MIN || bound == INT64_MAX) return false;
      if (__builtin_mul_overflow(bound, coefficient, &bound) || __builtin_add_overflow(least, bound, &least)) {
        return false;
      }
    }
    return least >= 0;
  }

  /// If `p - k * fact >= 0` for some k > 0, so is `p`. Each k tried cancels a term.
  bool by_facts(const Polynomial& p, int fact_uses) {
    for (size_t i = 0, count = facts_.size(); i < count; ++i) {
      const Polynomial fact = facts_[i];
      for (size_t t = fact.terms().size(); t-- > 0;) {
        const auto& [monomial, own] = fact.terms()[t];
        const int64_t wanted = p.coefficient_of(monomial);
        if (wanted == 0 || (wanted < 0) != (own < 0) || own == INT64_MIN || wanted == INT64_MIN) continue;
        const int64_t scale = wanted % own == 0 ? 1 : std::abs(own);
        if (prove(p * scale + (scale - 1) - fact * std::abs(scale == 1 ? wanted / own : wanted), fact_uses - 1)) {
          return true;
        }
        break;
      }
    }
    return false;
  }

  static bool has_bounds(Expr atom) {
    switch (atom.op()) {
      case Op::Variable: return atom.symbol()->role == Symbol::Role::Index;
      case Op::Div:
      case Op::Mod: return range_of(atom[1]).lo >= 0;
      case Op::Min:
      case Op::Max:
      case Op::Select: return true;
      default: return false;
    }
  }

  /// Compound atoms go before the variables in them, and a variable before those that its range uses.
  static Expr innermost_atom(const Polynomial& p) {
    const auto rank = [](Expr e) { return std::tuple(holds(e, kIndices), !e.is(Op::Variable), e->height); };
    Expr best;
    for (const Term& term : p.terms()) {
      for (const Expr atom : factors_of(term.monomial)) {
        if (has_bounds(atom) && (!best || rank(atom) > rank(best))) best = atom;
      }
    }
    return best;
  }

  bool eliminate(const Polynomial& p, Expr atom, int fact_uses) {
    const Polynomial::Division parts = p.divided_by(Polynomial::term(atom, 1));
    const Polynomial& factor = parts.quotient;
    const bool grows = holds_by_ranges(factor);
    if (!grows && !holds_by_ranges(factor * -1)) return false;
    const auto with = [&](const Polynomial& bound) { return prove(parts.remainder + factor * bound, fact_uses); };
    const auto with_operand = [&](size_t i) { return with(Polynomial::exactly(atom[i])); };

    switch (atom.op()) {
      case Op::Variable: {
        if (!range_of(atom).exact) return false;
        // A variable is only ever used where its range is not empty.
        const Polynomial last_step = Polynomial::exactly(atom.extent()) - 1;
        if (!last_step.terms().empty()) facts_.push_back(last_step);
        return with(Polynomial::exactly(atom.first()) + (grows ? 0 : last_step));
      }
      case Op::Div: {
        const std::optional<int64_t> divisor = constant_value(atom[1]);
        if (!divisor || *divisor == 0)
          return grows ? range_of(atom[0]).lo >= 0 && with(0) : below_quotient(parts, atom);
        // Scaled by the divisor c: c * p > -c is enough, as p is whole.
        const Polynomial scaled = Polynomial::exactly(atom[0]) - (grows ? *divisor - 1 : 0);
        return prove(parts.remainder * *divisor + factor * scaled + (*divisor - 1), fact_uses);
      }
      case Op::Mod: {
        if (grows) return with(0);
        const Polynomial largest = Polynomial::exactly(atom[1]) - 1;
        return (is_nonzero_divisor(atom[1], atom[0]) && with(largest)) ||
               (range_of(atom[0]).lo >= 0 && with_operand(0));
      }
      case Op::Select: return with_operand(1) && with_operand(2);
      default:
        return atom.is(Op::Min) == grows ? with_operand(0) && with_operand(1) : with_operand(1) || with_operand(0);
    }
  }

  /// `r - x / d >= 0` follows from `x < (r + 1) * d` when x is not negative.
  bool below_quotient(const Polynomial::Division& parts, Expr atom) {
    if (!parts.quotient.terms().empty() || parts.quotient.constant() != -1 || range_of(atom[0]).lo < 0) return false;
    return prove((parts.remainder + 1) * Polynomial::exactly(atom[1]) - Polynomial::exactly(atom[0]) - 1);
  }

  std::vector<Polynomial> facts_;
  int steps_ = kProofSteps;
};

/// Whether `c` follows from the `known` conditions and what `proves` shows. Parts that are shared are tried once.
bool follows(Expr c, const Exprs& known, FunctionRef<bool(Expr)> proves, std::unordered_map<Expr, bool>& tried) {
  if (!c.is(Op::And) && !c.is(Op::Or)) return proves(c);
  if (const auto found = tried.find(c); found != tried.end()) return found->second;
  const auto part = [&](size_t i) { return follows(c[i], known, proves, tried); };
  const bool result = std::ranges::count(known, c) > 0 || (c.is(Op::And) ? part(0) && part(1) : part(0) || part(1));
  return tried[c] = result;
}

}  // namespace

Exprs conjuncts(Expr condition) {
  Exprs found;
  std::unordered_set<Expr> opened;
  for (Exprs pending{condition}; !pending.empty();) {
    const Expr c = pending.back();
    pending.pop_back();
    if (c.is(Op::And)) {
      if (opened.insert(c).second) pending.insert(pending.end(), {c[1], c[0]});
    } else if (!is_true(c)) {
      found.push_back(c);
    }
  }
  return found;
}

Expr all_of(const Exprs& conditions) {
  Expr result = truth(true);
  for (const Expr condition : conditions) result = simplify(both(result, condition));
  return result;
}

Expr in_bounds(Expr index, Expr extent) { return simplify(both(le(0, index), lt(index, extent))); }

Facts Facts::with(Expr condition) const {
  Facts more = *this;
  more.add(ir::simplify(condition));
  return more;
}

void Facts::add(Expr condition) {
  for (const Expr c : conjuncts(condition)) {
    if (c.is(Op::Require)) {
      add(c[0]);
      continue;
    }
    conditions_.push_back(c);
    if (!is_comparison(c.op()) || c[0].type() != i64 || c.is(Op::Ne)) continue;
    const Polynomial gap = slack(c[0], c[1]) + (c.is(Op::Lt) ? 0 : 1);
    if (gap.overflowed()) continue;
    not_negative_.push_back(gap);
    if (c.is(Op::Eq)) not_negative_.push_back(gap * -1);
  }
}

bool Facts::proves_not_negative(const Polynomial& p) const {
  // The variable in one arm of a minimum shows that its range is not empty, which the other arm may need.
  std::vector<Polynomial> facts = not_negative_;
  for (const Term& term : p.terms()) {
    if (!term.monomial.is(Op::Min) && !term.monomial.is(Op::Max)) continue;
    for (const Expr index : collect(term.monomial, Op::Variable)) {
      const bool is_open = !index.operands().empty() && !index.extent().is(Op::Constant);
      if (is_open && !holds(term.monomial, kLoops)) facts.push_back(Polynomial::exactly(index.extent()) - 1);
    }
  }
  return Prover(std::move(facts)).prove(p);
}

bool Facts::proves(Expr condition) const {
  const Expr c = ir::simplify(condition);
  if (c.is(Op::Constant)) return is_true(c);
  if (std::ranges::count(conditions_, c) > 0) return true;
  if (c.is(Op::And) || c.is(Op::Or)) {
    std::unordered_map<Expr, bool> tried;
    return follows(c, conditions_, [this](Expr part) { return proves(part); }, tried);
  }
  if (!is_comparison(c.op()) || c[0].type() != i64) return false;
  const auto less = [&](Expr a, Expr b, int margin) { return proves_not_negative(slack(a, b) + margin); };
  switch (c.op()) {
    case Op::Lt: return less(c[0], c[1], 0);
    case Op::Le: return less(c[0], c[1], 1);
    case Op::Eq: return less(c[0], c[1], 1) && less(c[1], c[0], 1);
    default: return less(c[0], c[1], 0) || less(c[1], c[0], 0);
  }
}

std::optional<int64_t> Facts::upper_bound(Expr e) const {
  e = ir::simplify(e);
  if (e.is(Op::Constant)) return e.int_value();
  const Polynomial negated = Polynomial::exactly(e) * -1;
  int64_t hi = std::min(range_of(e).hi, kLargestBound);
  if (!proves_not_negative(negated + hi) && hi != range_of(e).hi) return std::nullopt;
  for (int64_t lo = std::max(range_of(e).lo, -kLargestBound); lo < hi;) {
    const int64_t middle = lo + (hi - lo) / 2;
    if (proves_not_negative(negated + middle)) {
      hi = middle;
    } else {
      lo = middle + 1;
    }
  }
  return hi;
}

Expr Facts::simplify(Expr e) const {
  if (conditions_.empty()) return ir::simplify(e);
  // A variable must stay the node that its loop binds, so its range is left alone.
  ExprMap memo;
  for (const Expr variable : collect(e, Op::Variable)) memo.emplace(variable, variable);
  const auto decide = [&](Expr node) {
    node = ir::simplify(node);
    if (node.type() == boolean && !node.is(Op::Constant) && !node.is(Op::And) && !node.is(Op::Or) &&
        !node.is(Op::Fold)) {
      if (proves(node)) return truth(true);
      if (proves(negate(node))) return truth(false);
    } else if ((node.is(Op::Min) || node.is(Op::Max)) && node.type() == i64) {
      if (proves(le(node[0], node[1]))) return node[node.is(Op::Min) ? 0 : 1];
      if (proves(le(node[1], node[0]))) return node[node.is(Op::Min) ? 1 : 0];
    }
    return node;
  };
  return transform(e, decide, memo);
}

}  // namespace tdsl::ir
