#include <algorithm>

#include "tests/frontend/support.h"

namespace tdsl::testing {
namespace {

std::string in_main(const std::string& body) { return "def main(x: f32[4], n: i32[4]) -> y {\n" + body + "\n}"; }

TEST_CASE("a misspelt name gets a caret and a suggestion") {
  CHECK(mistakes("def main(weight: f32[4]) -> y {\n\ty = wieght * 2\n}") ==
        R"(p.tdsl:2:6: error: `wieght` is not defined
 2 |     y = wieght * 2
   |         ^^^^^^
   = help: did you mean `weight`?
)");
}

TEST_CASE("a name bound twice shows both places") {
  CHECK(mistakes(in_main("y = x\ny = y + 1")) == R"(p.tdsl:3:1: error: `y` is already bound
 3 | y = y + 1
   | ^
   = help: a name is bound once in a scope; give this one a new name
p.tdsl:2:1: note: it is first bound here
 2 | y = x
   | ^
)");
}

TEST_CASE("a mistake inside helpers shows the operands and each call") {
  const std::string text =
      mistakes("fn scale(a, b) = a * b\nfn outer(a, b) = scale(a, b)\n" + in_main("y = outer(x, n)"));
  CHECK(text.starts_with("p.tdsl:1:18: error: "));
  for (const char* note : {"p.tdsl:1:10: note: `a` is f32[4]", "p.tdsl:1:13: note: `b` is i32[4]",
                           "p.tdsl:2:18: note: in this call of `scale`", "p.tdsl:4:5: note: in this call of `outer`"}) {
    CHECK_MESSAGE(text.find(note) != std::string::npos, text);
  }
}

TEST_CASE("a read out of bounds is shown, even inside a helper") {
  CHECK(headlines(in_main("y[i: 4] = x[i] + x[i + 1]")).starts_with("2:18 "));
  const std::string text = mistakes("fn after(v, i) = v[i + 1]\n" + in_main("y[i: 4] = after(x, i)"));
  CHECK(text.starts_with("p.tdsl:1:18: error: "));
  CHECK(text.find("p.tdsl:3:11: note: in this call of `after`") != std::string::npos);
}

TEST_CASE("independent mistakes are all reported, and their consequences are not") {
  const std::string lines = headlines(in_main("a = x + n\nb = a * 2\nc = nothing\nd = x[1, 2]\ny = b + c + d"));
  CHECK(std::ranges::count(lines, '\n') == 2);
  for (const char* place : {"2:5 ", "\n4:5 ", "\n5:5 "}) CHECK(lines.find(place) != std::string::npos);
}

TEST_CASE("each mistake of names and calls has its message") {
  const std::pair<const char*, const char*> cases[] = {
      {"y = z; z = x", "2:5 `z` is used before it is bound"},
      {"y[i: 4] = y[i - 1]", "2:11 `y` is used before it is bound"},
      {"y[i] = x[i]", "2:3 the index `i` has no range"},
      {"t = { u = 1; u }; y = u", "2:23 `u` is not defined"},
      {"y = if true { x } else { never }", "2:26 `never` is not defined"},
      {"y = x(1)", "2:5 `x` is not a function"},
      {"y = sofmax(x)", "2:5 there is no function named `sofmax`"},
      {"y = mean[k: 4](x[k])", "2:5 there is no reduction named `mean`"},
      {"y = argmax[a: 2, b: 2](x[a])", "2:5 `argmax` takes one binder, but is given 2"},
      {"y = exp(x, x)", "2:12 `exp` takes 1 argument, but is given 2"},
      {"y = matmul(x)", "2:5 this call of `matmul` gives no `b`"},
      {"y = softmax(x, axes=1)", "2:16 `softmax` has no parameter named `axes`"},
      {"y = softmax(x, axis=0, axis=0)", "2:24 `axis` is given twice"},
      {"y = matmul(a=x, x)", "2:17 a positional argument cannot follow a named one"},
      {"y = scatter[i: 4](x, [i], 1, combine=add)",
       "2:38 `combine` is `sum`, `prod`, `max`, `min`, `any` or `all`, not `add`"},
      {"y = scan[t: 4](x) { x }", "2:16 a state needs a name"},
      {"y = scan[t: 4](h = x, while = true) { h }", "2:31 a `scan` cannot stop early"},
      {"y = load(x)", "2:10 `load` needs a string in quotes here"},
      {"y = x.sum()", "2:7 values have no method named `sum`"},
      {"z = x", "1:35 the output `y` is never bound"},
  };
  for (const auto& [body, expected] : cases) CHECK(headlines(in_main(body)) == expected);
}

TEST_CASE("each mistake of declarations has its message") {
  const std::string def = "def main(x: f32[8]) -> y { y[i: 8] = x[i] }\n";
  const std::pair<const char*, const char*> cases[] = {
      {"fn f(a) = f(a)", "2:11 `f` calls itself"},
      {"fn f(a) = g(a)\nfn g(a) = f(a)", "3:11 `f` calls itself through `g`"},
      {"fn main() = 1", "2:4 `main` is defined twice"},
      {"fn f() = B\nconst A = f()\nconst B = 1", "2:10 `B` is used before it is bound"},
      {"const A = main([1])", "2:11 a `const` cannot call a def; make `main` a `fn`"},
      {"def g(x: f32[2 * N]) -> x {}", "2:18 `N` is not defined"},
      {"schedule mian {}", "2:10 there is no def named `mian`"},
      {"schedule main {}\nschedule main {}", "3:10 `main` already has a schedule"},
      {"schedule main { y.vectorise(i) }", "2:19 there is no directive named `vectorise`"},
      {"schedule main { a, b = y.split(i, 4, 2); y.unroll(b) }",
       "2:17 this `split` gives 3 loops, but is bound to 2 names"},
      {"schedule main { a, a = y.split(i, 4) }", "2:20 `a` names two loops"},
      {"schedule main { y.unroll(3) }", "2:26 expected a loop"},
  };
  for (const auto& [more, expected] : cases) CHECK(headlines(def + more) == expected);
  CHECK(headlines("# nothing") == "0:0 the program has no def");
}

TEST_CASE("a loop that a split replaced is shown where it went") {
  const std::string text =
      mistakes("def f(x: f32[8]) -> y { y[row: 8] = x[row] }\nschedule f {\na, b = y.split(row, 4)\ny.unroll(row)\n}");
  CHECK(text.starts_with("p.tdsl:4:10: error: "));
  CHECK(text.find("p.tdsl:3:8: note: `row` is replaced here") != std::string::npos);
}

TEST_CASE("helpers that double at each level are refused before they expand") {
  std::string text = "fn f0(x) = x + 1\n";
  for (int n = 1; n < 60; ++n)
    text += "fn f" + std::to_string(n) + "(x) = f" + std::to_string(n - 1) + "(f" + std::to_string(n - 1) + "(x))\n";
  CHECK(headlines(text + in_main("y = f59(x)")).find("expand to more than the limit") != std::string::npos);
}

TEST_CASE("rendering keeps the caret in place and the terminal safe") {
  CHECK(mistakes("const 宽 = x # \x1b[2J").find(" 1 | const 宽 = x # \xEF\xBF\xBD[2J\n   |            ^\n") !=
        std::string::npos);
  const std::string text = mistakes("const a = [" + repeated("1, ", 900) + "oops, " + repeated("1, ", 900) + "]");
  CHECK(text.size() < 400);
  CHECK(text.find("oops", text.find('\n')) - text.find(" 1 |") == text.find('^') - text.find("   |"));
}

TEST_CASE("colour is optional") {
  const ProgramError error(std::vector{Diagnostic{{"it is wrong", "a.tdsl", 1, 2, "abc", 1}}});
  CHECK(std::string(error.what()) == "a.tdsl:1:2: it is wrong");
  CHECK(error.render(false).find('\x1b') == std::string::npos);
  CHECK(error.render(true).find("\x1b[1;31merror:\x1b[0m") != std::string::npos);
}

TEST_CASE("a later error is placed at its statement") {
  Error error("this cannot be done");
  error.statement = "y/max";
  CHECK(std::string(locate(parse_program(in_main("t = x\ny = softmax(t)"), "p.tdsl"), error).what()) ==
        "p.tdsl:3:1: this cannot be done");
}

}  // namespace
}  // namespace tdsl::testing
