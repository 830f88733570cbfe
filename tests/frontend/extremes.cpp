// Short programs that ask for a great deal. Each is refused or checked at once; a failure shows as a hang.
#include <fmt/core.h>

#include "tests/frontend/support.h"

namespace tdsl::testing {
namespace {

std::string in_main(const std::string& body) { return "def main(x: f32[4], n: dim, k: i64) -> y {\n" + body + "\n}"; }

/// Binds `t0` to `first`, each later `t` to `step` of the one before, and `t` to the last.
std::string chain(const std::string& first, const std::string& step, int count = 70) {
  std::string text = "t0 = " + first + "\n";
  for (int n = 0; n < count; ++n) {
    text += fmt::format("t{} = {}\n", n + 1, fmt::format(fmt::runtime(step), fmt::format("t{}", n), n + 2));
  }
  return text + fmt::format("t = t{}\n", count);
}

TEST_CASE("what is past a limit is refused") {
  const std::pair<std::string, const char*> cases[] = {
      {chain("1", "[{0}, {0}]") + "y = x", "more than 1048576 items"},
      {chain("1", "({0}, {0})") + "y = x", "more than 1048576 items"},
      {chain("1", "[{0}]", 101) + "y = x", "nested more than 100 deep"},
      {chain("1", "[{0}]", 33) + "y = f32(t)", "33 axes; the limit is 32"},
      {"y = max_pool(zeros([1, 1, 4]), kernel=zeros([4097, 2, n]))", "as a list; the limit is 4096"},
      {"y = flip(x, arange(100))", "too many members here"},
      {"y[i: arange(33)] = 1", "33 axes; the limit is 32"},
      {"s = arange(32); y = sum[a: s, b: s, c: s, d: s, e: 2](1)", "more than 128 axes"},
      {"y = scan[t: 1 << 48](h = x) { h }", "more than 2^48 elements"},
      {"y = tile(x, [1 << 62])", "past the limit of 2^48"},
      {"y = repeat(zeros([1 << 32]), 1 << 32, axis=0)", "more than 2^48 elements"},
      {"y = pad(x, before=9223372036854775807, after=9223372036854775807)", "past the limit of 2^48"},
      {"y = " + repeated("fold[t: n](h = 0) { ", 40) + "x" + repeated(" }", 40), "more than 10000 passes"},
      {"y = resize(x, size=[-9223372036854775807 - 1], axes=[0])", "cannot be negative"},
      {"y = u8(x[0]) + arange(-1, 1 << 20)", "-1 does not fit in u8"},
      {"y = softmax(x, axis=sum[i: 1 << 40](i % 2))", "known at build time"},
  };
  for (const auto& [body, expected] : cases) {
    const std::string found = headlines(in_main(body));
    CHECK_MESSAGE(found.find(expected) != std::string::npos, expected, " is not in: ", found);
  }
}

TEST_CASE("a costly constant that a shape or a branch depends on is left to the call") {
  for (const char* costly : {"sum[i: 1 << 40](i % 3)", "fold[t: 1 << 40](h = i64(1)) { h * 3 % 7 }",
                             "(fold[t: 1 << 40](h = [1, 2]) { h * 3 % 7 })[0]", "cumsum(arange(1 << 30))[5]",
                             "(fold[s: 999](g = [1, 2]) { fold[t: 999](h = g) { h * 3 % 7 } })[0]"}) {
    CAPTURE(costly);
    CHECK(headlines(in_main(fmt::format("c = {}; y = if c > 1 {{ zeros([c]) }} else {{ x }}", costly))).empty());
  }
}

TEST_CASE("an expression that shares its parts is walked once") {
  for (const std::string& body : {
           chain("n", "{0} / 2 + {0} % 3") + "y = reshape(zeros([t]), [t, 1]) @ x[:1]",
           chain("n", "{0} * {0}") + "y = reshape(zeros([t]), [-1, 1])",
           chain("1", "k > {1} ? (k % {1} == 0 ? {0} : 2) : {0}") + "y = i32(k) + t",
           chain("k", "min(min({0}, k / {1}), min({0}, k % {1}))") + "y = zeros([t])",
           chain("n > 1", "({0} || n == {1}) || ({0} || n % 3 == {1})") + "y = require(x, t, \"no\")",
       }) {
    CHECK(headlines(in_main(body)).empty());
  }
}

TEST_CASE("a parameter's name does not make a helper variadic") {
  CHECK(headlines("fn f(`rest...`) = 1\n" + in_main("y = f(1, 2)")) == "3:10 `f` takes 1 argument, but is given 2");
}

}  // namespace
}  // namespace tdsl::testing
