// The normal form of `i64` arithmetic: a constant plus a sum of products of atoms.
#pragma once

#include <optional>
#include <vector>

#include "tensor/ir/expr.h"

namespace tdsl::ir {

struct Term {
  /// A product of atoms, in order.
  Expr monomial;
  int64_t coefficient;
};

/// Coefficients wrap as `i64` does; `overflowed` says that one has.
class Polynomial {
 public:
  Polynomial(int64_t constant = 0) : constant_(constant) {}
  /// Takes apart sums, differences and products. Whatever else it meets is an atom. The result equals `e` modulo 2^64.
  static Polynomial of(Expr e);
  /// The same, but arithmetic that may wrap stays an atom, so the result equals `e` as a whole number.
  static Polynomial exactly(Expr e);
  static Polynomial term(Expr monomial, int64_t coefficient);

  const std::vector<Term>& terms() const { return terms_; }
  int64_t constant() const { return constant_; }
  bool overflowed() const { return overflowed_; }
  int64_t coefficient_of(Expr monomial) const;
  Expr expr() const;

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }
  Polynomial operator*(int64_t factor) const;
  Polynomial operator*(const Polynomial& other) const;

  struct Division;
  /// Parts the terms that `divisor`, a positive constant or one term, divides from the rest.
  Division divided_by(const Polynomial& divisor) const;

 private:
  static Polynomial take_apart(Expr e, bool exact);

  std::vector<Term> terms_;
  int64_t constant_;
  bool overflowed_ = false;
};

struct Polynomial::Division {
  Polynomial quotient;
  Polynomial remainder;
};

/// The atoms of a monomial.
Exprs factors_of(Expr monomial);

/// `a / b` where `b` divides every term of `a`, taking `b` not to be zero.
std::optional<Expr> divide_exactly(Expr a, Expr b);

/// Whether `divisor` is positive wherever `dividend` is evaluated: as it is when an axis that `dividend` uses runs
/// over a multiple of it.
bool is_nonzero_divisor(Expr divisor, Expr dividend);

/// How much `e` grows when `variable` grows by one, if it is affine in it. The result does not use `variable`.
std::optional<Expr> stride_of(Expr e, Expr variable);

}  // namespace tdsl::ir
