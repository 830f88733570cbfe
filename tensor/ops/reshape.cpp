#include "tensor/ops/reshape.h"

#include <algorithm>
#include <numeric>

#include "tensor/arith/polynomial.h"

namespace tdsl::ops {
namespace {

/// Repeated squaring makes a product of more factors than could be listed.
constexpr size_t kMaxSymbols = 64;

/// A product of extents, taken apart.
struct Factors {
  int64_t number = 1;
  ir::Exprs symbols;

  explicit Factors(const Values& extents) {
    for (const Value extent : extents) multiply(to_index(extent));
  }

  void multiply(ir::Expr factor) {
    if (const auto known = ir::constant_value(factor)) {
      if (__builtin_mul_overflow(number, *known, &number)) fail("the shape has too many elements");
    } else if (factor.is(ir::Op::Mul) && symbols.size() < kMaxSymbols) {
      multiply(factor[0]);
      multiply(factor[1]);
    } else {
      symbols.push_back(factor);
    }
  }

  Value value() const {
    Value result = number;
    for (const ir::Expr symbol : symbols) result = result * wrap(symbol, Typing::Untyped);
    return result;
  }
};

bool same_product(const Values& a, const Values& b) {
  const Factors left(a);
  const Factors right(b);
  if (left.symbols.empty() && right.symbols.empty()) return left.number == right.number;
  if (left.number == right.number && std::ranges::is_permutation(left.symbols, right.symbols)) return true;
  return to_index(left.value()) == to_index(right.value());
}

/// The axes of a shape that take part in matching: those whose extent is not 1.
struct Side {
  std::vector<int> axes;
  Values extents;

  explicit Side(const Values& shape) {
    for (int a = 0; a < std::ssize(shape); ++a) {
      if (shape[a].as_int() == 1) continue;
      axes.push_back(a);
      extents.push_back(shape[a]);
    }
  }
  int size() const { return static_cast<int>(axes.size()); }
};

/// A place where both sides can be cut: the number of axes before it in each.
struct Cut {
  int from;
  int to;
};

/// The nearest cut beyond `start` that closes a group of equal products, looking towards `limit`.
std::optional<Cut> next_cut(const Side& from, const Side& to, Cut start, Cut limit) {
  const int step = limit.from + limit.to > start.from + start.to ? 1 : -1;
  const auto between = [](const Side& side, int a, int b) {
    return part(side.extents, std::min(a, b), std::max(a, b));
  };
  for (int f = start.from + step; f != limit.from + step; f += step) {
    for (int t = start.to + step; t != limit.to + step; t += step) {
      if (same_product(between(from, start.from, f), between(to, start.to, t))) return Cut{f, t};
    }
  }
  return std::nullopt;
}

/// Groups are closed from the front, then from the back. What is left between them is one group.
std::vector<Cut> cuts_of(const Side& from, const Side& to) {
  std::vector<Cut> front = {{0, 0}};
  std::vector<Cut> back = {{from.size(), to.size()}};
  while (const auto cut = next_cut(from, to, front.back(), back.back())) front.push_back(*cut);
  while (const auto cut = next_cut(from, to, back.back(), front.back())) back.push_back(*cut);
  front.insert(front.end(), back.rbegin(), back.rend());
  return front;
}

}  // namespace

Value reshaped(Value x, const Values& shape) {
  const Values old = x.shape();
  if (std::ranges::equal(old, shape, [](Value a, Value b) { return to_index(a) == to_index(b); })) return x;
  if (!same_product(old, shape)) {
    x = require(x, product(old) == product(shape),
                fmt::format("reshape: {} and {} have different numbers of elements", describe(old), describe(shape)));
  }
  if (product(old).as_int() == 0) return tabulate(shape, [&](const Values&) { return cast(x.dtype(), 0); });

  const Side from(old);
  const Side to(shape);
  const std::vector<Cut> cuts = cuts_of(from, to);
  return tabulate(shape, [&](const Values& i) {
    Values index(old.size(), 0);
    for (size_t g = 1; g < cuts.size(); ++g) {
      const Cut first = cuts[g - 1];
      const Cut last = cuts[g];
      Value position = 0;
      for (int t = first.to; t < last.to; ++t) position = position * to.extents[t] + i[to.axes[t]];
      const Values group = unravel(position, part(from.extents, first.from, last.from));
      for (int f = first.from; f < last.from; ++f) index[from.axes[f]] = group[f - first.from];
    }
    return read(x, index);
  });
}

Value missing_extent(const Values& shape, const Values& others) {
  Factors total(shape);
  Factors known(others);
  if (known.number == 0) fail("an extent of -1 could be anything beside an extent of 0");
  std::erase_if(known.symbols, [&](ir::Expr symbol) {
    const auto found = std::ranges::find(total.symbols, symbol);
    if (found == total.symbols.end()) return false;
    total.symbols.erase(found);
    return true;
  });
  const int64_t common = std::gcd(total.number, known.number);
  total.number /= common;
  known.number /= common;
  const std::optional<ir::Expr> exact = ir::divide_exactly(to_index(total.value()), to_index(known.value()));
  return whole(exact ? wrap(*exact) : total.value() / known.value());
}

}  // namespace tdsl::ops
