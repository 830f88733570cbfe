#include "tensor/arith/polynomial.h"

#include <algorithm>
#include <utility>

#include "tensor/arith/meaning.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

/// Products are multiplied out up to these sizes, past which the product of two sums stays as it is.
constexpr size_t kMaxProductTerms = 24;
constexpr size_t kMaxDegree = 8;

Expr product_of(Exprs factors) {
  std::ranges::sort(factors, ordered_before);
  Expr product = factors.front();
  for (size_t i = 1; i < factors.size(); ++i) product = product * factors[i];
  return product;
}

size_t degree_of(const Polynomial& p) {
  size_t degree = 0;
  for (const Term& term : p.terms()) degree = std::max(degree, factors_of(term.monomial).size());
  return degree;
}

bool is_sum(Expr e) { return e.is(Op::Add) || e.is(Op::Sub) || e.is(Op::Neg); }

}  // namespace

Exprs factors_of(Expr monomial) {
  Exprs factors;
  for (; monomial.is(Op::Mul) && factors.size() < kMaxDegree; monomial = monomial[0]) factors.push_back(monomial[1]);
  factors.push_back(monomial);
  return factors;
}

Polynomial Polynomial::term(Expr monomial, int64_t coefficient) {
  Polynomial p;
  if (coefficient != 0) p.terms_.push_back({monomial, coefficient});
  return p;
}

Polynomial Polynomial::take_apart(Expr e, bool exact) {
  if (e.is(Op::Constant)) return e.int_value();
  if (!(is_sum(e) || e.is(Op::Mul)) || (exact && !range_of(e).exact)) return term(e, 1);
  if (e.is(Op::Neg)) return take_apart(e[0], exact) * -1;
  if (e.is(Op::Add)) return take_apart(e[0], exact) + take_apart(e[1], exact);
  if (e.is(Op::Sub)) return take_apart(e[0], exact) - take_apart(e[1], exact);

  if (e[1].is(Op::Constant)) return take_apart(e[0], exact) * e[1].int_value();
  if (e[0].is(Op::Constant)) return take_apart(e[1], exact) * e[0].int_value();
  // Repeated squaring would otherwise take exponential time.
  if (e->height > 4 * kMaxDegree) return term(e, 1);
  const Polynomial a = take_apart(e[0], exact);
  const Polynomial b = e[1] == e[0] ? a : take_apart(e[1], exact);
  const bool small = a.terms_.size() * b.terms_.size() <= kMaxProductTerms && degree_of(a) + degree_of(b) <= kMaxDegree;
  return small ? a * b : term(e, 1);
}

Polynomial Polynomial::of(Expr e) { return take_apart(e, false); }
Polynomial Polynomial::exactly(Expr e) { return take_apart(e, true); }

int64_t Polynomial::coefficient_of(Expr monomial) const {
  const auto found = std::ranges::find(terms_, monomial, &Term::monomial);
  return found == terms_.end() ? 0 : found->coefficient;
}

Expr Polynomial::expr() const {
  const auto scaled = [](Expr monomial, int64_t by) { return by == 1 ? monomial : monomial * by; };
  const auto subtracts = [](int64_t coefficient) { return coefficient < 0 && coefficient != INT64_MIN; };
  Expr sum;
  int64_t constant = constant_;
  for (const auto& [monomial, coefficient] : terms_) {
    if (!sum && subtracts(coefficient)) sum = std::exchange(constant, 0);
    if (subtracts(coefficient)) {
      sum = sum - scaled(monomial, -coefficient);
    } else {
      sum = sum ? sum + scaled(monomial, coefficient) : scaled(monomial, coefficient);
    }
  }
  if (!sum) return constant;
  return constant == 0 ? sum : subtracts(constant) ? sum - -constant : sum + constant;
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum;
  sum.overflowed_ = __builtin_add_overflow(constant_, other.constant_, &sum.constant_);
  sum.overflowed_ |= overflowed_ || other.overflowed_;
  sum.terms_.reserve(terms_.size() + other.terms_.size());
  auto a = terms_.begin();
  auto b = other.terms_.begin();
  while (a != terms_.end() && b != other.terms_.end()) {
    if (a->monomial != b->monomial) {
      sum.terms_.push_back(ordered_before(a->monomial, b->monomial) ? *a++ : *b++);
      continue;
    }
    Term merged = *a++;
    sum.overflowed_ |= __builtin_add_overflow(merged.coefficient, b++->coefficient, &merged.coefficient);
    if (merged.coefficient != 0) sum.terms_.push_back(merged);
  }
  sum.terms_.insert(sum.terms_.end(), a, terms_.end());
  sum.terms_.insert(sum.terms_.end(), b, other.terms_.end());
  return sum;
}

Polynomial Polynomial::operator*(int64_t factor) const {
  Polynomial product = *this;
  product.overflowed_ |= __builtin_mul_overflow(constant_, factor, &product.constant_);
  for (Term& term : product.terms_) {
    product.overflowed_ |= __builtin_mul_overflow(term.coefficient, factor, &term.coefficient);
  }
  std::erase_if(product.terms_, [](const Term& term) { return term.coefficient == 0; });
  return product;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product = *this * other.constant_;
  product.overflowed_ |= other.overflowed_;
  for (const Term& b : other.terms_) {
    product = product + term(b.monomial, b.coefficient) * constant_;
    for (const Term& a : terms_) {
      Exprs factors = factors_of(a.monomial);
      std::ranges::copy(factors_of(b.monomial), std::back_inserter(factors));
      product = product + term(product_of(std::move(factors)), a.coefficient) * b.coefficient;
    }
  }
  return product;
}

Polynomial::Division Polynomial::divided_by(const Polynomial& divisor) const {
  const bool by_constant = divisor.terms_.empty();
  const int64_t scale = by_constant ? divisor.constant_ : divisor.terms_[0].coefficient;
  const Exprs atoms = by_constant ? Exprs() : factors_of(divisor.terms_[0].monomial);

  Division result{by_constant ? meaning::div(constant_, scale) : 0,
                  by_constant ? meaning::mod(constant_, scale) : constant_};
  for (const auto& [monomial, coefficient] : terms_) {
    Exprs rest = factors_of(monomial);
    const auto cancel = [&](Expr atom) {
      const auto found = std::ranges::find(rest, atom);
      if (found == rest.end()) return false;
      rest.erase(found);
      return true;
    };
    if (meaning::mod(coefficient, scale) != 0 || !std::ranges::all_of(atoms, cancel)) {
      result.remainder = result.remainder + term(monomial, coefficient);
      continue;
    }
    const int64_t quotient = meaning::div(coefficient, scale);
    result.quotient =
        result.quotient + (rest.empty() ? quotient : term(by_constant ? monomial : product_of(rest), quotient));
  }
  return result;
}

std::optional<Expr> divide_exactly(Expr a, Expr b) {
  if (a == b) return Expr(1);
  const Polynomial divisor = Polynomial::of(b);
  const bool one_term = divisor.terms().size() == 1 && divisor.constant() == 0;
  if (!one_term && !(divisor.terms().empty() && divisor.constant() > 0)) return std::nullopt;
  const auto [quotient, remainder] = Polynomial::of(a).divided_by(divisor);
  if (!remainder.terms().empty() || remainder.constant() != 0) return std::nullopt;
  return quotient.expr();
}

bool is_nonzero_divisor(Expr divisor, Expr dividend) {
  if (range_of(divisor).lo > 0) return true;
  if (range_of(divisor).lo < 0) return false;
  // A variable is only ever used where its range is not empty.
  const auto empties_a_range = [&](Expr factor) {
    return range_of(factor).lo > 0 || std::ranges::any_of(free_variables(dividend), [&](Expr axis) {
             if (axis.symbol()->role != Symbol::Role::Index) return false;
             return divide_exactly(axis.extent(), factor) ||
                    range_of(simplify(substitute(axis.extent(), {factor}, {0}))).hi <= 0;
           });
  };
  return std::ranges::all_of(factors_of(divisor), empties_a_range);
}

std::optional<Expr> stride_of(Expr e, Expr variable) {
  if (!depends_on(e, variable)) return Expr(0);
  const auto [quotient, remainder] = Polynomial::of(e).divided_by(Polynomial::term(variable, 1));
  const Expr stride = quotient.expr();
  const auto uses_variable = [&](const Term& term) { return depends_on(term.monomial, variable); };
  if (depends_on(stride, variable) || std::ranges::any_of(remainder.terms(), uses_variable)) return std::nullopt;
  return stride;
}

}  // namespace tdsl::ir
