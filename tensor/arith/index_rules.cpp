#include "tensor/arith/index_rules.h"

#include <algorithm>
#include <numeric>

#include "tensor/arith/facts.h"
#include "tensor/arith/meaning.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"

namespace tdsl::ir {
namespace {

bool is_exact(Expr e) { return range_of(e).exact; }
bool is_not_negative(const Polynomial& p) { return Facts().proves_not_negative(p); }

bool has_terms_of(const Polynomial& sum, const Polynomial& part) {
  return !part.terms().empty() && std::ranges::all_of(part.terms(), [&](const Term& term) {
    return sum.coefficient_of(term.monomial) == term.coefficient;
  });
}

/// Puts a quotient and its remainder back together, which is how a reshape or a fused loop becomes a plain address:
///
///   (x / d) * d + x % d        becomes   x
///   (x / d % m) * d + x % d    becomes   x % (m * d)
std::optional<Polynomial> recombine(const Polynomial& sum) {
  for (const Term& term : sum.terms()) {
    for (const Expr atom : factors_of(term.monomial)) {
      if (!atom.is(Op::Mod) || !is_nonzero_divisor(atom[1], atom[0])) continue;
      const Polynomial low = Polynomial::term(term.monomial, term.coefficient);
      const Polynomial scale = low.divided_by(Polynomial::term(atom, 1)).quotient;
      const Polynomial step = scale * Polynomial::of(atom[1]);
      const Expr quotient = simplify(atom[0] / atom[1]);
      if (const Polynomial high = step * Polynomial::of(quotient); has_terms_of(sum, high)) {
        return sum - low - high + scale * Polynomial::of(atom[0]);
      }
      for (const Term& other : sum.terms()) {
        const Expr digit = other.monomial;
        if (!digit.is(Op::Mod) || digit[0] != quotient || !digit[1].is(Op::Constant) || !atom[1].is(Op::Constant))
          continue;
        const Polynomial high = step * Polynomial::term(digit, 1);
        const Expr modulus = simplify(digit[1] * atom[1]);
        if (range_of(digit[1]).lo > 0 && is_exact(digit[1] * atom[1]) && has_terms_of(sum, high)) {
          return sum - low - high + scale * Polynomial::of(simplify(atom[0] % modulus));
        }
      }
    }
  }
  return std::nullopt;
}

/// `value / divisor` where the whole range of `value` gives one result.
std::optional<int64_t> only_quotient(Expr value, int64_t divisor) {
  const Range range = range_of(value);
  if (range.lo == INT64_MIN || range.hi == INT64_MAX) return std::nullopt;
  const int64_t quotient = meaning::div(range.lo, divisor);
  return quotient == meaning::div(range.hi, divisor) ? std::optional(quotient) : std::nullopt;
}

/// `p = unit * high + low`, with `0 <= low < unit` and `unit` a proper factor of a divisor.
struct Digits {
  int64_t unit;
  Expr high;
  Expr low;
};

std::optional<Digits> split_digits(const Polynomial& p, int64_t divisor) {
  for (const Term& term : p.terms()) {
    if (term.coefficient == INT64_MIN) continue;
    const int64_t unit = std::gcd(term.coefficient, divisor);
    if (unit == 1 || unit == divisor) continue;
    const auto [high, low] = p.divided_by(unit);
    if (only_quotient(low.expr(), unit) == 0 && is_exact(high.expr())) return Digits{unit, high.expr(), low.expr()};
  }
  return std::nullopt;
}

/// The quotient and remainder by a product of dimensions, where both can be read off the terms.
std::optional<Polynomial::Division> divide_symbolically(Expr e) {
  const Polynomial divisor = Polynomial::of(e[1]);
  if (divisor.terms().empty() || !is_exact(e[0]) || !is_exact(e[1])) return std::nullopt;
  const bool one_term = divisor.terms().size() == 1 && divisor.constant() == 0;
  const Polynomial dividend = Polynomial::of(e[0]);
  Polynomial::Division parts = one_term ? dividend.divided_by(divisor) : Polynomial::Division{0, dividend};
  const auto is_below = [](const Polynomial& rest, const Polynomial& limit) {
    return is_not_negative(rest) && is_not_negative(limit - rest - 1);
  };
  if (is_below(parts.remainder, divisor)) return parts;

  if (!one_term || divisor.terms()[0].coefficient <= 1) return std::nullopt;

  // (q d + r) / (n d) is q / n.
  const auto [monomial, coefficient] = divisor.terms()[0];
  const Polynomial multiples = dividend.divided_by(Polynomial::term(monomial, 1)).quotient;
  int64_t common = coefficient;
  for (const Term& term : multiples.terms()) common = std::gcd(common, term.coefficient % coefficient);
  common = std::gcd(common, multiples.constant() % coefficient);
  const int64_t n = coefficient / common;
  const Polynomial unit = Polynomial::term(monomial, common);
  parts = dividend.divided_by(unit);
  const Expr q = parts.quotient.expr();
  if (!is_exact(q) || !is_below(parts.remainder, unit)) return std::nullopt;
  return Polynomial::Division{Polynomial::of(simplify(q / n)),
                              Polynomial::of(simplify(q % n)) * unit + parts.remainder};
}

std::optional<int64_t> positive_constant(Expr e) {
  const std::optional<int64_t> value = constant_value(e);
  return value > 0 ? value : std::nullopt;
}

}  // namespace

Expr simplify_sum(Expr e) {
  Polynomial sum = Polynomial::of(e);
  while (std::optional<Polynomial> shorter = recombine(sum)) sum = std::move(*shorter);
  return sum.expr();
}

Expr simplify_quotient(Expr e) {
  const std::optional<int64_t> divisor = positive_constant(e[1]);
  if (!divisor) {
    const auto parts = divide_symbolically(e);
    return parts ? parts->quotient.expr() : e;
  }
  if (*divisor == 1) return e[0];
  if (!is_exact(e[0])) return e;
  if (const auto quotient = only_quotient(e[0], *divisor)) return *quotient;

  const auto [whole, rest] = Polynomial::of(e[0]).divided_by(*divisor);
  const Expr x = rest.expr();
  if (!is_exact(x)) return e;
  const auto plus_whole = [&, &whole = whole](Expr part) { return simplify(whole.expr() + part); };
  if (x != e[0]) return plus_whole(x / *divisor);
  if (const auto digits = split_digits(rest, *divisor)) return simplify(digits->high / (*divisor / digits->unit));

  if (rest.terms().size() == 1 && rest.terms()[0].coefficient == 1) {
    const Expr atom = rest.terms()[0].monomial;
    const auto inner = atom.is(Op::Div) || atom.is(Op::Mod) ? positive_constant(atom[1]) : std::nullopt;
    if (inner && atom.is(Op::Div) && is_exact(atom[0]) && is_exact(atom[1] * e[1])) {
      return simplify((atom[0] + atom[1] * rest.constant()) / (atom[1] * e[1]));
    }
    if (inner && atom.is(Op::Mod) && rest.constant() == 0 && *inner % *divisor == 0) {
      return simplify(atom[0] / e[1] % (*inner / *divisor));
    }
  }
  return e;
}

Expr simplify_remainder(Expr e) {
  const std::optional<int64_t> divisor = positive_constant(e[1]);
  if (!divisor) {
    const auto parts = divide_symbolically(e);
    return parts ? parts->remainder.expr() : e;
  }
  if (*divisor == 1) return 0;
  if (!is_exact(e[0])) return e;
  if (const auto quotient = only_quotient(e[0], *divisor)) return simplify(e[0] - Expr(*quotient) * *divisor);

  const Polynomial rest = Polynomial::of(e[0]).divided_by(*divisor).remainder;
  const Expr x = rest.expr();
  if (!is_exact(x)) return e;
  if (x != e[0]) return simplify(x % *divisor);
  if (const auto digits = split_digits(rest, *divisor)) {
    return simplify(digits->high % (*divisor / digits->unit) * digits->unit + digits->low);
  }
  if (x.is(Op::Mod) && positive_constant(x[1]) && x[1].int_value() % *divisor == 0) return simplify(x[0] % e[1]);
  return e;
}

Expr simplify_extremum(Expr e) {
  const bool is_min = e.is(Op::Min);
  const Polynomial gap = Polynomial::exactly(e[1]) - Polynomial::exactly(e[0]);
  if (is_not_negative(gap)) return e[is_min ? 0 : 1];
  if (is_not_negative(gap * -1)) return e[is_min ? 1 : 0];
  if (e[0].is(e.op()) && e[0][1].is(Op::Constant) && e[1].is(Op::Constant)) {
    return simplify(binary(e.op(), e[0][0], binary(e.op(), e[0][1], e[1])));
  }
  return e;
}

Expr simplify_comparison(Expr e) {
  const bool is_order = e.is(Op::Lt) || e.is(Op::Le);
  // As an order, the comparison is `gap >= 0`; as an equation, `gap == 0`.
  const Polynomial gap = Polynomial::exactly(e[1]) - Polynomial::exactly(e[0]) - (e.is(Op::Lt) ? 1 : 0);
  if (gap.overflowed()) return e;
  if (is_not_negative(gap * -1 - 1)) return truth(e.is(Op::Ne));
  if (is_order ? is_not_negative(gap) : gap.terms().empty() && gap.constant() == 0) return truth(!e.is(Op::Ne));
  if (!is_order) return is_not_negative(gap - 1) ? truth(e.is(Op::Ne)) : e;

  // The normal form is `a < b`, with positive coefficients that have no common factor.
  int64_t unit = 0;
  for (const Term& term : gap.terms()) unit = term.coefficient == INT64_MIN ? 1 : std::gcd(unit, term.coefficient);
  if (unit == 0) return e;
  const Polynomial reduced = gap.divided_by(unit).quotient;
  Polynomial left;
  for (const Term& term : reduced.terms()) {
    if (term.coefficient < 0) left = left - Polynomial::term(term.monomial, term.coefficient);
  }
  if (left.terms().empty()) left = Polynomial(-1) - reduced.constant();
  const Polynomial right = reduced + left + 1;
  if (right.overflowed() || !is_exact(left.expr()) || !is_exact(right.expr())) return e;
  return lt(left.expr(), right.expr());
}

}  // namespace tdsl::ir
