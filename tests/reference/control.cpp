#include "tests/reference/support.h"

using namespace tdsl;
using namespace tdsl::testing;
using doctest::Contains;

TEST_CASE("a scatter goes in order, and checks its indices") {
  const Value base = input("base", f32, {3});
  const Value at = input("at", i64, {4});
  const Value n = axis("n", 4);
  const std::vector<Array> arguments{counting({3}), array_of<int64_t>(i64, {4}, {2, 0, 2, 2})};
  CHECK(evaluated(scatter(n, base, at(n), cast(f32, n + 10)), {base, at}, arguments) == Numbers{11, 1, 13});
  CHECK(evaluated(scatter(n, base, at(n), 1, "sum"), {base, at}, arguments) == Numbers{1, 1, 5});
  CHECK_THROWS_WITH(evaluated(scatter(n, base, at(n) + 1, 1), {base, at}, arguments), Contains("index 3 is out of"));

  const Value r = axis("r", 2);
  const Value s = axis("s", 2);
  CHECK(evaluated(scatter({r, s}, base, r + s, cast(f32, 10 * r + s)), {base, at}, arguments) == Numbers{0, 10, 11});
  const Value below = axis("below", n);
  CHECK(evaluated(scatter({n, below}, base, below, 1, "sum"), {base, at}, arguments) == Numbers{3, 3, 3});
}

TEST_CASE("each point of a fold stops at its own step") {
  // The Collatz sequence; it never ends for 0, where it is not needed.
  const Value x = input("x", i64, {4});
  const Value i = axis("i", 4);
  const Value end = fold(
      axis("t", int64_t{1} << 40), tuple({x(i), cast(i64, 0)}), [](Value state) { return state.member(0) != 1; },
      [](Value state) {
        const Value n = state.member(0);
        return tuple({select(n % 2 == 0, n / 2, 3 * n + 1), state.member(1) + 1});
      });
  CHECK(evaluated(compute(i, select(x(i) > 0, end.member(1), -1)), {x}, {array_of<int64_t>(i64, {4}, {1, 6, 0, 27})}) ==
        Numbers{0, 8, -1, 111});
}

TEST_CASE("loops over tensors nest, and stack their states") {
  const Value x = input("x", f32, {2});
  const Value t = axis("t", 3);
  const Value y = scan(t, x, [&](Value h) { return fold(axis("u", t + 1), h, [&](Value g) { return g * 2 + x; }); });
  CHECK(evaluated(y, {x}, {counting({2})}) == Numbers{0, 3, 0, 15, 0, 127});
}

TEST_CASE("only the chosen arm of a branch runs, even to give its extent") {
  const Value x = input("x", f32, {3});
  const Value at = input("at", i64, {1});
  const Value chosen = if_else(
      at(0) < 3,
      [&] {
        const Value j = axis("j", 2);
        const Value counts = compute(j, sum_over(axis("k", 2), cast(i64, x(at(0) - j))));
        return compute(axis("i", counts(0)), x(at(0)));
      },
      [&] { return x; });
  CHECK(evaluated(chosen + 1, {x, at}, {counting({3}), array_of<int64_t>(i64, {1}, {2})}) == Numbers(4, 3));
  CHECK(evaluated(chosen + 1, {x, at}, {counting({3}), array_of<int64_t>(i64, {1}, {9})}) == Numbers{1, 2, 3});
}

TEST_CASE("dimensions that must agree are compared") {
  const Value a = input("a", f32, {dim("M")});
  const Value b = input("b", f32, {dim("N")});
  CHECK(evaluated(a + b, {a, b}, {counting({2}), counting({2})}) == Numbers{0, 2});
  CHECK_THROWS_AS(evaluated(a + b, {a, b}, {counting({2}), counting({3})}), Error);
}

TEST_CASE("a long chain of operations, branches and loops needs no stack") {
  const Context context;
  const Value x = input("x", f32, {2});
  Value y = x;
  for (int n = 0; n < 2000; ++n) {
    y = y + 1;
    y = if_else(x(1) > 0, [&] { return y + 1; }, [&] { return y; });
    y = fold(axis("t", 1), x, [&](Value state) { return state * 0 + y + 1; });
  }
  CHECK(evaluated(y, {x}, {counting({2})}) == Numbers{6000, 6001});
}
