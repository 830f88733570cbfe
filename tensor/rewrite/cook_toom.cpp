#include "tensor/rewrite/cook_toom.h"

#include <algorithm>
#include <cmath>

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;

/// Lowest power first.
using Coefficients = std::vector<double>;

/// The polynomial whose roots are `points`, less those that `skip` accepts.
template <class Skip>
Coefficients with_roots(const std::vector<double>& points, const Skip& skip) {
  Coefficients product = {1};
  for (const double root : points) {
    if (skip(root)) continue;
    product.insert(product.begin(), 0);
    for (size_t i = 0; i + 1 < product.size(); ++i) product[i] -= root * product[i + 1];
  }
  return product;
}

/// `sum + factor * value`; `sum` may be null.
Expr add(Expr sum, double factor, Expr value) {
  if (std::abs(factor) < 1e-12) return sum;
  if (sum && std::abs(factor) == 1) return factor == 1 ? sum + value : sum - value;
  const Expr term = factor == 1 ? value : value * ir::real(value.type(), factor);
  return sum ? sum + term : term;
}

/// The highest coefficient, which is 1, goes first, so that every other is one multiply-add.
Expr dot(const Coefficients& coefficients, const Exprs& values, size_t shift) {
  Expr sum;
  for (size_t i = coefficients.size(); i-- > 0;) sum = add(sum, coefficients[i], values[i + shift]);
  return sum;
}

}  // namespace

CookToom::CookToom(int size, int taps) : size_(size), taps_(taps) {
  // Near 1 and near each other's inverse, these keep the transforms' entries, and so the error, small.
  const std::vector<double> pairs = points() <= 4   ? std::vector{1.0}
                                    : points() <= 6 ? std::vector{0.625, 1.5}
                                                    : std::vector{1.0, 0.5, 2.0};
  if (points() % 2 == 0) finite_.push_back(0);
  for (const double point : pairs) finite_.insert(finite_.end(), {point, -point});
}

Exprs CookToom::samples(const Exprs& inputs) const {
  Exprs samples;
  for (const double point : finite_) {
    const Coefficients others = with_roots(finite_, [&](double root) { return std::abs(root) == std::abs(point); });
    samples.push_back(point == 0 ? dot(others, inputs, 0) : add(dot(others, inputs, 1), point, dot(others, inputs, 0)));
  }
  samples.push_back(dot(with_roots(finite_, [](double) { return false; }), inputs, 0));
  return samples;
}

Array CookToom::weights(DType type) const {
  std::vector<double> table;
  for (const double point : finite_) {
    double scale = 1;
    for (const double other : finite_) scale *= other == point ? 1 : point - other;
    for (int tap = 0; tap < taps_; ++tap) table.push_back(std::pow(point, tap) / scale);
  }
  for (int tap = 0; tap < taps_; ++tap) table.push_back(tap + 1 == taps_ ? 1 : 0);
  Array array(type, {points(), taps_});
  type == f64 ? void(std::ranges::copy(table, array.data<double>()))
              : void(std::ranges::copy(table, array.data<float>()));
  return array;
}

Exprs CookToom::results(const Exprs& products) const {
  Exprs results;
  for (int i = 0; i < size_; ++i) {
    Expr sum = i + 1 == size_ ? products.back() : Expr();
    for (size_t p = 0; p < finite_.size(); ++p) {
      if (finite_[p] == 0 && i == 0) sum = add(sum, 1, products[p]);
      if (finite_[p] > 0)
        sum = add(sum, std::pow(finite_[p], i),
                  i % 2 == 0 ? products[p] + products[p + 1] : products[p] - products[p + 1]);
    }
    results.push_back(sum);
  }
  return results;
}

}  // namespace tdsl::rewrite
