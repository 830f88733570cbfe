#include <Eigen/Core>
#include <cmath>
#include <limits>

#include "tests/reference/support.h"

using namespace tdsl;
using namespace tdsl::testing;
using doctest::Contains;

TEST_CASE("a permutation is exact at sizes on both sides of a box") {
  for (const auto& [a, b, c] :
       {std::array<int64_t, 3>{1, 1, 1}, {3, 0, 2}, {5, 129, 3}, {130, 7, 257}, {2, 3, 20011}}) {
    CAPTURE(c);
    const Value x = input("x", f32, {a, b, c});
    const Value i = axis("i", c);
    const Value j = axis("j", a);
    const Value k = axis("k", b);
    Numbers wanted;
    for (int64_t n = 0; n < a * b * c; ++n) {
      const int64_t source = ((n / b % a) * b + b - 1 - n % b) * c + n / (a * b);
      wanted.push_back(static_cast<double>(source));
    }
    CHECK(evaluated(compute({i, j, k}, x(j, b - 1 - k, i)), {x}, {counting({a, b, c})}) == wanted);
  }
}

TEST_CASE("quotients and remainders of indices address the right elements") {
  const Value x = input("x", f32, {7, 6000});
  const Value i = axis("i", 42000);
  const Numbers got = evaluated(compute(i, x(i / 6000, i % 6000) - cast(f32, i)), {x}, {counting({7, 6000})});
  CHECK(got == Numbers(42000, 0));
}

TEST_CASE("a matrix product agrees with Eigen's") {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Matrix a = Matrix::Random(37, 301);
  const Matrix b = Matrix::Random(301, 131);
  const Value x = input("a", f64, {37, 301});
  const Value w = input("b", f64, {301, 131});
  const Value i = axis("i", 37);
  const Value j = axis("j", 131);
  const Value k = axis("k", 301);
  const Numbers got = evaluated(compute({i, j}, sum_over(k, x(i, k) * w(k, j))), {x, w},
                                {array_of(f64, {37, 301}, Numbers(a.data(), a.data() + a.size())),
                                 array_of(f64, {301, 131}, Numbers(b.data(), b.data() + b.size()))});
  CHECK((Eigen::Map<const Matrix>(got.data(), 37, 131) - a.lazyProduct(b)).cwiseAbs().maxCoeff() < 1e-12);
}

TEST_CASE("ranges may depend on outer axes and on data") {
  const Value x = input("x", f32, {6});
  const Value ends = input("ends", i64, {4});
  const Value i = axis("i", 3);
  const Value k = axis("k", ends(i), ends(i + 1));
  CHECK(evaluated(compute(i, sum_over(k, x(k))), {x, ends},
                  {counting({6}), array_of<int64_t>(i64, {4}, {1, 4, 4, 6})}) == Numbers{6, 0, 9});

  const Value n = axis("n", 5);
  const Value r = axis("r", n + 1);
  CHECK(evaluated(compute(n, sum_over({r, axis("s", r)}, 1))) == Numbers{0, 1, 3, 6, 10});
}

TEST_CASE("one axis may serve a reduction and another inside it") {
  const Value x = input("x", f32, {5});
  const Value k = axis("k", 5);
  const Value deviation = x(k) - sum_over(k, x(k)) / 5;
  CHECK(evaluated(sum_over(k, deviation * deviation), {x}, {counting({5})}) == Numbers{10});
}

TEST_CASE("an empty reduction gives its identity") {
  const Value x = input("x", i8, {dim("N")});
  const Value k = axis("k", x.extent(0));
  const Array empty(i8, {0});
  CHECK(evaluated(max_over(k, x(k)), {x}, {empty}) == Numbers{-128});
  CHECK(evaluated(min_over(k, x(k)), {x}, {empty}) == Numbers{127});
  CHECK(evaluated(prod_over(k, x(k)), {x}, {empty}) == Numbers{1});
  CHECK(evaluated(all_over(k, x(k) > 0), {x}, {empty}) == Numbers{1});
  CHECK_THROWS_WITH(evaluated(argmax_over(k, x(k)), {x}, {empty}), Contains("empty"));
}

TEST_CASE("argmax gives the first winner, and NaN wins") {
  constexpr int64_t kLength = 40000;
  const Value x = input("x", f32, {kLength});
  const Value k = axis("k", kLength);
  const Array data = array_of(f32, {kLength}, std::vector(kLength, -std::numeric_limits<float>::infinity()));
  CHECK(evaluated(argmax_over(k, x(k)), {x}, {data}) == Numbers{0});
  for (const int at : {20000, 20001, 39000}) data.data<float>()[at] = 2;
  CHECK(evaluated(argmax_over(k, x(k)), {x}, {data}) == Numbers{20000});
  for (const int at : {30000, 39999}) data.data<float>()[at] = NAN;
  CHECK(evaluated(argmax_over(k, x(k)), {x}, {data}) == Numbers{30000});
  CHECK(evaluated(argmin_over(k, x(k)), {x}, {data}) == Numbers{30000});
}

TEST_CASE("half floats round after each operation, but sum in f32") {
  const Value x = input("x", f32, {2});
  const Array data = array_of<float>(f32, {2}, {2048, 1});
  const Value big = cast(f16, x(0));
  const Value one = cast(f16, x(1));
  CHECK(evaluated(big + one + one, {x}, {data}) == Numbers{2048});
  const Value k = axis("k", 3);
  CHECK(evaluated(sum_over(k, select(k == 0, big, one)), {x}, {data}) == Numbers{2050});
}

TEST_CASE("a fault counts only where its value is needed") {
  const Value x = input("x", f32, {4});
  const Value at = input("at", i64, {3});
  const Value i = axis("i", 3);
  const std::vector<Array> arguments{counting({4}), array_of<int64_t>(i64, {3}, {3, -1, INT64_MAX / 2})};
  const Value inside = at(i) >= 0 && at(i) < 4;
  const Value read = x(at(i));
  CHECK(evaluated(compute(i, select(inside, read, -1)), {x, at}, arguments) == Numbers{3, -1, -1});
  CHECK(evaluated(compute(i, select(at(i) >= 0, select(at(i) < 4, read, 7), 8)), {x, at}, arguments) ==
        Numbers{3, 8, 7});
  CHECK(evaluated(compute(i, inside && read > 2), {x, at}, arguments) == Numbers{1, 0, 0});
  CHECK(evaluated(compute(i, select(inside, sum_over(axis("k", at(i)), x(1)), -1)), {x, at}, arguments) ==
        Numbers{3, -1, -1});
  CHECK(evaluated(compute(i, select(i == 0, require(x(i), at(i) == 3, "not three"), 5)), {x, at}, arguments) ==
        Numbers{0, 5, 5});

  // What was excused under a guard must not be remembered outside it.
  CHECK_THROWS_WITH(evaluated(let("z", compute(i, select(inside, read, 0) + read), 12), {x, at}, arguments),
                    "line 12: index -1 is out of bounds for axis 0 of 'x', whose extent is 4");
  CHECK_THROWS_WITH(evaluated(compute(i, require(x(i), at(i) == 3, "not three")), {x, at}, arguments),
                    Contains("not three"));
}

TEST_CASE("a value shared by both arms of many choices is computed once") {
  const Value x = input("x", f32, {4});
  const Value i = axis("i", 5);
  Value y = select(i > 0, x(i - 1), 0);
  for (int depth = 0; depth < 60; ++depth) y = select((i + depth) % 2 == 0, y + 1, y + 2);
  CHECK(evaluated(compute(i, y), {x}, {counting({4})}) == Numbers{90, 90, 91, 92, 93});
}
