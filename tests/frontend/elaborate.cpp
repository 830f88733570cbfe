#include "tests/frontend/support.h"
#include "tests/support/scratch.h"

namespace tdsl::testing {
namespace {

std::string signatures(const std::string& text, const Specialization& specialization = {}) {
  const Context context;
  Program program = parse_program(text);
  specialize(program, specialization);
  std::string lines;
  for (const Def& def : elaborate(program)) lines += def.signature() + ";";
  return lines;
}

TEST_CASE("names are scoped") {
  CHECK(value_of("t = 1; u = { t = t + 1; { t = t * 5; t } + t }; y = [t, u]") == Numbers{1, 12});
  CHECK(value_of("pi = 3; y = pi + N", "const N = 4") == Numbers{7});
  CHECK(value_of("a = 5; y = f(1)", "const a = 2; fn f(x) = x + a") == Numbers{3});
  CHECK(value_of("shape = [2, 3]; y = shape(zeros(shape))") == Numbers{2, 3});
  CHECK(value_of("_, y, _ = (1, 2, 3)") == Numbers{2});
}

TEST_CASE("helpers are generic, come in any order, and may wrap what they hide") {
  CHECK(value_of("y = twice(twice([1, 2]))", "fn twice(x) = add(x, x); fn add(a, b) = a + b") == Numbers{4, 8});
  CHECK(value_of("y = minus(b=1, a=5)", "fn minus(a, b) = a - b") == Numbers{4});
  CHECK(value_of("y = relu(9)", "fn relu(x) = min(relu(x), 6)") == Numbers{6});
}

TEST_CASE("index notation") {
  CHECK(value_of("x = i32([[1, 2], [3, 4]]); y[i: shape(x)] = x[i] * 10 + i32(i[0])") == Numbers{10, 20, 31, 41});
  CHECK(value_of("(a, b)[i: 2] = (i, i + 5); y = a * b") == Numbers{0, 6});
  CHECK(value_of("k = reduce_axis(1, 4); y = prod[k](k) + sum[k](k)") == Numbers{12});
  CHECK(value_of("y[i: 4] = sum[j: i, k: j..i](1)") == Numbers{0, 1, 3, 6});
  CHECK(value_of("x = [3, 9, 9, 1]; y = [argmax[k: 4](x[k]), argmin[k: 4](x[k])]") == Numbers{1, 3});
}

TEST_CASE("recurrences and scatters") {
  CHECK(value_of("y, _ = scan[t: 6](a = 0, b = 1) { (b, a + b) }") == Numbers{1, 1, 2, 3, 5, 8});
  CHECK(value_of("y = fold[t: 100](x = 1, while = x < 9) { x * 2 }") == Numbers{16});
  CHECK(value_of("x = [2, 0, 2]; y = scatter[n: 3](zeros([3]), [x[n]], 1, combine=sum)") == Numbers{1, 0, 2});
  CHECK(value_of("x = [2, 0, 2]; y = scatter[n: 3](zeros([3], dtype=i64), [x[n]], n)") == Numbers{1, 0, 2});
}

TEST_CASE("a def calls another, which may come later") {
  Program program = parse_program(R"(
    def main(x: f32[2]) -> y { low, high = ends(x * 2, 1); y = high - low }
    def ends(v: f32[N], n: dim) -> (low, high) { low = v[0]; high = v[n] })");
  specialize(program, {.def = "main"});
  CHECK(results(program, {floats({2}, {1, 5})}) == Numbers{8});
}

TEST_CASE("`require` fails at build time if it can, and else in the call") {
  CHECK(headlines("def f(x: f32[3]) -> y { y = require(x, shape(x)[0] == 4, \"four, please\") }") ==
        "1:29 four, please");
  const Program program = parse_program("def f(x: f32[N]) -> y { y = require(x, N > 1, \"too short\") }");
  CHECK(results(program, {floats({2}, {1, 2})}) == Numbers{1, 2});
  CHECK_THROWS_WITH(results(program, {floats({1}, {1})}), doctest::Contains("too short"));
}

TEST_CASE("`load` reads beside the program") {
  const Scratch folder;
  write_npy(folder / "w.npy", floats({2}, {3, 4}));
  const Program program =
      parse_program("const w: f32[2] = load(\"w.npy\"); def main() -> y { y = w * w }", folder / "net.tdsl");
  CHECK(program.module == "net");
  CHECK(results(program) == Numbers{9, 16});
  CHECK(loaded_files(program) == std::vector{folder / "w.npy"});
}

TEST_CASE("specialising fixes dimensions") {
  const std::string text =
      "def f(x: f32[2 * M, N], w: f32[M], n: dim) -> y { y[i: n, j: M] = w[j] }\ndef g(x: f32[K]) -> x {}";
  CHECK(signatures(text, {.def = "g"}) == "g(x: f32[K]) -> x: f32[K];");
  CHECK(signatures(text, {.def = "f", .dimensions = {{"n", 4}}, .shapes = {{"x", {6, 5}}, {"w", {3}}}}) ==
        "f(x: f32[6, 5], w: f32[3]) -> y: f32[4, 3];");
  CHECK_THROWS_WITH(signatures(text, {.def = "h"}), "there is no def named `h`");
  CHECK_THROWS_WITH(signatures(text, {.dimensions = {{"Z", 1}}}), "there is no open dimension named `Z`");
  CHECK_THROWS_WITH(signatures(text, {.shapes = {{"z", {1}}}}), "there is no input named `z`");
  CHECK_THROWS_WITH(signatures(text, {.dimensions = {{"M", 2}}, .shapes = {{"w", {3}}}}),
                    "the dimension `M` is 2 as given, but 3 in the shape [3] of `w`");
  CHECK_THROWS_WITH(signatures(text, {.def = "f", .shapes = {{"x", {7, 5}}, {"w", {3}}}}),
                    "`x` has the shape [6, 5], not [7, 5]");
}

TEST_CASE("a shape may stand among the extents of a type") {
  CHECK(signatures("const S = [2, 3]; def f(x: f32[S, 4]) -> y: f32[shape(x)] { y = x }") ==
        "f(x: f32[2, 3, 4]) -> y: f32[2, 3, 4];");
}

TEST_CASE("a def that is called keeps its dimensions open") {
  const std::string text = "def inner(v: f32[N]) -> w { w = v + 1 }\ndef main(x: f32[N]) -> y { y = inner(x[1:]) }";
  CHECK(signatures(text, {.def = "main", .dimensions = {{"N", 4}}}) == "main(x: f32[4]) -> y: f32[3];");
}

TEST_CASE("schedules come from another file, whose mistakes name it") {
  Program program = parse_program("def main(x: f32[9]) -> y { y[i: 9] = x[i] }\nschedule main { y.unroll(nothing) }");
  parse_schedules(program, "schedule main { io, ii = y.split(i, 4); y.vectorize(ii) }");
  CHECK(elaborate(program).size() == 1);
  parse_schedules(program, "\nschedule main { z.inline() }", "tuned.tdsl");
  CHECK_THROWS_WITH(elaborate(program), doctest::Contains("tuned.tdsl:2:17: "));
  CHECK_THROWS_WITH(parse_schedules(program, "const a = 1", "s.tdsl"), "s.tdsl must hold only schedule blocks");
}

TEST_CASE("a chain of 20,000 statements elaborates and prints") {
  std::string text = "def main(t0: f32[4]) -> t20000 {\n";
  for (int n = 1; n <= 20'000; ++n) text += "t" + std::to_string(n) + " = t" + std::to_string(n - 1) + " + 1\n";
  const Program program = parse_program(text + "}");
  CHECK(results(program, {floats({4}, {0, 1, 2, 3})}) == Numbers{20'000, 20'001, 20'002, 20'003});
  CHECK(print_cpp(program, {}).find("void main_part_400()") != std::string::npos);
}

}  // namespace
}  // namespace tdsl::testing
