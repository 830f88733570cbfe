// The simplifier, ranges, intervals and proofs on random index expressions, against evaluating them plainly.
#include <doctest/doctest.h>

#include <array>
#include <cstdlib>
#include <random>

#include "tdsl/value.h"
#include "tensor/arith/facts.h"
#include "tensor/arith/interval.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/print.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

using Point = std::unordered_map<const Symbol*, int64_t>;

int64_t wrapped(uint64_t value) { return static_cast<int64_t>(value); }

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return wrapped(0 - static_cast<uint64_t>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Shares nothing with arith/.
int64_t evaluate(Expr e, const Point& point) {
  if (e.is(Op::Constant)) return e.int_value();
  if (e.is(Op::Variable)) return point.at(e.symbol());
  const int64_t a = evaluate(e[0], point);
  if (e.is(Op::Select)) return evaluate(e[a != 0 ? 1 : 2], point);
  const int64_t b = evaluate(e.operands().back(), point);
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (e.op()) {
    case Op::Neg: return wrapped(0 - x);
    case Op::Not: return a == 0;
    case Op::Add: return wrapped(x + y);
    case Op::Sub: return wrapped(x - y);
    case Op::Mul: return wrapped(x * y);
    case Op::Div: return floor_quotient(a, b);
    case Op::Mod: return b == 0 ? 0 : wrapped(x - static_cast<uint64_t>(floor_quotient(a, b)) * y);
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::And: return a != 0 && b != 0;
    case Op::Or: return a != 0 || b != 0;
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    default: FAIL("an operation that the test does not know: ", to_string(e)); return 0;
  }
}

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  const Expr n = dimension("n");
  const Expr i = index_variable("i", 0, n);
  const Expr j = index_variable("j", -2, 9);
  const Expr k = index_variable("k", 0, 4);

  Expr index(int depth) {
    constexpr std::array kOps = {Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Mod, Op::Min, Op::Max};
    if (depth == 0 || below(8) == 0) return below(3) == 0 ? constant() : std::array{n, i, j, k}[below(4)];
    if (below(12) == 0) {
      const Expr test = condition(depth - 1);
      const Expr if_true = index(depth - 1);
      return select(test, if_true, index(depth - 1));
    }
    const Op op = kOps[below(kOps.size())];
    const Expr a = index(depth - 1);
    const bool is_scaling = op == Op::Mul || op == Op::Div || op == Op::Mod;
    return binary(op, a, is_scaling && below(4) != 0 ? constant() : index(depth - 1));
  }

  Expr condition(int depth) {
    const bool is_compound = depth > 1 && below(4) == 0;
    const Op op =
        is_compound ? std::array{Op::And, Op::Or}[below(2)] : std::array{Op::Eq, Op::Ne, Op::Lt, Op::Le}[below(4)];
    const Expr a = is_compound ? negate(condition(depth - 1)) : index(depth);
    return binary(op, a, is_compound ? condition(depth - 1) : index(depth / 2));
  }

  Point point() {
    // A product of open extents is taken to fit, as the size of anything in memory does.
    const int64_t size = 1 + below(30);
    return {{n.symbol(), size},
            {i.symbol(), below(2) == 0 ? size - 1 : below(size)},
            {j.symbol(), below(9) - 2},
            {k.symbol(), below(4)}};
  }

 private:
  int64_t below(uint64_t count) { return static_cast<int64_t>(random_() % count); }
  Expr constant() {
    return below(40) == 0 ? std::array{INT64_MIN, INT64_MAX, int64_t{1} << 32}[below(3)] : below(13) - 4;
  }

  std::mt19937_64 random_;
};

/// Calls `test` for each seed. TDSL_TRIALS makes the run longer.
template <class Test>
void for_each_seed(const Test& test) {
  const char* setting = std::getenv("TDSL_TRIALS");
  const uint64_t trials = setting != nullptr ? std::stoull(setting) : 3000;
  std::vector<uint64_t> seeds = {3147, 5198, 6920, 15216, 38381};  // Constants at the limits of i64.
  for (uint64_t seed = 0; seed < trials; ++seed) seeds.push_back(seed);
  for (const uint64_t seed : seeds) {
    CAPTURE(seed);
    const Context context;
    Generator generator(seed);
    test(generator);
  }
}

constexpr int kPoints = 12;

TEST_CASE("simplifying keeps every value, and ranges hold it") {
  for_each_seed([](Generator& generator) {
    for (const Expr e : {generator.index(4), generator.condition(3)}) {
      const Expr simple = simplify(e);
      INFO(to_string(e), "  became  ", to_string(simple));
      for (int n = 0; n < kPoints; ++n) {
        const Point point = generator.point();
        const int64_t value = evaluate(e, point);
        REQUIRE(evaluate(simple, point) == value);
        REQUIRE((range_of(simple).lo <= value && value <= range_of(simple).hi));
      }
    }
  });
}

TEST_CASE("an interval holds an index wherever the varying loops are") {
  for_each_seed([](Generator& generator) {
    const Expr e = simplify(generator.index(3));
    const auto [lo, hi] = interval_of(e, {{generator.j, {}}, {generator.k, {}}});
    INFO(to_string(e));
    for (int n = 0; n < kPoints; ++n) {
      Point point = generator.point();
      const int64_t value = evaluate(e, point);
      point.erase(generator.j.symbol());
      point.erase(generator.k.symbol());
      REQUIRE((!lo || !range_of(lo).exact || evaluate(lo, point) <= value));
      REQUIRE((!hi || !range_of(hi).exact || value <= evaluate(hi, point)));
    }
  });
}

TEST_CASE("what is proved from a fact is true wherever the fact is") {
  int proved = 0;
  for_each_seed([&](Generator& generator) {
    const Expr fact = simplify(generator.condition(2));
    const Expr claim = simplify(generator.condition(2));
    const Facts facts = Facts().with(fact);
    const bool is_proved = facts.proves(claim);
    const Expr simple = facts.simplify(claim);
    proved += is_proved && !is_true(claim) ? 1 : 0;
    INFO(to_string(fact), "  and  ", to_string(claim));
    for (int n = 0; n < kPoints; ++n) {
      const Point point = generator.point();
      if (evaluate(fact, point) == 0) continue;
      REQUIRE((!is_proved || evaluate(claim, point) == 1));
      REQUIRE(evaluate(simple, point) == evaluate(claim, point));
    }
  });
  CHECK(proved > 10);
}

TEST_CASE("a split index comes back whole") {
  const Expr n = dimension("n");
  const Expr f = index_variable("f", 0, simplify(n * 6));
  CHECK(simplify(f / n * n + f % n) == f);
  CHECK(simplify(f / 4 * 4 + f % 4) == f);
  // Where there is a tile of `f`, `n` is not 0; that says nothing of another variable.
  const Expr tiled = simplify(index_variable("tile", 0, ceil_div(n * 6, 4)) * 4 + 1);
  CHECK(simplify(tiled / n * n + tiled % n) == tiled);
  const Expr other = index_variable("other", 0, simplify(n + 1));
  CHECK(simplify(other / n * n + other % n) != other);
}

TEST_CASE("a flat index is divided by a multiple of an open extent") {
  const Expr n = dimension("n");
  const Expr row = index_variable("row", 0, 12);
  const Expr column = index_variable("column", 0, simplify(n * 2));
  const Expr flat = row * n * 2 + column;
  CHECK(simplify(flat / (n * 6)) == simplify(row / 3));
  CHECK(simplify(flat % (n * 6)) == simplify(row % 3 * n * 2 + column));
  // Here a row's columns reach into the next, so the row alone does not decide.
  CHECK(depends_on(simplify((row * n + column) / (n * 6)), column));
}

TEST_CASE("a clamped index is proved to be inside an open extent") {
  const Expr n = dimension("n");
  const Expr i = index_variable("i", 0, n);
  CHECK(Facts().proves(in_bounds(min(i + 1, n - 1), n)));
  CHECK(Facts().proves(in_bounds(max(i - 1, 0), n)));
  CHECK(!Facts().proves(in_bounds(min(i + 1, n), n)));
}

TEST_CASE("a size that is scaled in floating point is a size, unless it may saturate") {
  const auto scaled = [](Expr e, double by) {
    return range_of(cast(i64, unary(Op::Floor, cast(f32, e) * real(f32, by))));
  };
  const Expr n = dimension("n");
  CHECK((scaled(n, 0.5).exact && scaled(n, 0.5).lo == 0));
  CHECK(!scaled(n, 1e10).exact);
  CHECK(!scaled(n, -0.5).exact);
  CHECK(!scaled(variable("data", i64), 0.5).exact);
}

TEST_CASE("substitution neither replaces nor captures a bound variable") {
  const Expr k = index_variable("k", 0, 4);
  const Expr i = index_variable("i", 0, 4);
  const Expr total = reduce(Reducer::Sum, {k}, k * i);
  const Expr replaced = substitute(total, {k}, {7});
  CHECK(replaced[1] == replaced[0] * i);
  const Expr captured = substitute(total, {i}, {k});
  CHECK(captured[0] != k);
  CHECK(captured[1] == captured[0] * k);
}

}  // namespace
}  // namespace tdsl::ir
