#include "tdsl/builder.h"

#include <limits>

#include "tests/frontend/support.h"
#include "tests/support/scratch.h"

namespace tdsl::testing {
namespace {

std::string body_of(const Builder& b) {
  const std::string text = print_source(b.finish());
  return text.substr(text.find("def "));
}

/// The results in memory, which must also be those of the printed program.
Numbers checked_results(const Builder& b, const std::vector<Array>& arguments) {
  const Program program = b.finish();
  const Scratch folder;
  write_safetensors(folder / "w.safetensors", program.weights);
  const Numbers numbers = results(program, arguments);
  CHECK(results(parse_program(print_source(program, "w.safetensors"), folder / "p.tdsl"), arguments) == numbers);
  return numbers;
}

TEST_CASE("a term is written in place, named, or dropped, as its uses need") {
  Builder b("net");
  const Term x = b.input("x", f32, {b.dim("N"), 2});
  const Term twice = x * 2;
  b.bind("unused", x + 1);
  CHECK_THROWS_AS(x + b.cast(i32, x), Error);
  const Term h = b.bind("layer/1", b.call("softmax", {twice + twice}, {{"axis", -1}}));
  b.output("y", b.call("reshape", {h - 1, Terms{x.extent(0) * x.extent(1)}}));
  CHECK(body_of(b) == R"(def main(x: f32[N, 2]) -> y {
  t = x * 2
  `layer/1` = softmax(t + t)
  y = reshape(`layer/1` - 1, [N * 2])
}
)");
}

TEST_CASE("inputs and outputs keep their names, and others give way") {
  Builder b("net");
  const Term x = b.input("inf", f32, Terms{2});
  const Term first = b.bind("y", x + 1);
  const Term second = b.bind("y", b.call("min", {first, std::numeric_limits<double>::infinity()}) * 2);
  b.output("y", second);
  b.output("z", second);
  b.output("inf", x);
  CHECK(b.names_of({first, second, x + 5}) == std::vector<std::string>{"y_2", "y", ""});
  CHECK(checked_results(b, {floats({2}, {1, 2})}) == Numbers{4, 6, 4, 6, 1, 2});
  CHECK_THROWS_WITH(b.output("y", x), "two outputs are named y");
}

TEST_CASE("small constants are written out exactly, and large ones are stored once") {
  Builder b("net");
  const Array large = floats({9}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  b.constant("dropped", floats({9}, {}));
  b.output("y", b.constant("w", large) + b.constant("again", large));
  b.output("z", b.constant("k", floats({1, 2}, {0.1F, 1.0F / 3})));
  CHECK(b.finish().weights.size() == 1);
  CHECK(body_of(b).find("f32([[0.1, 0.33333334]])") != std::string::npos);
  CHECK(checked_results(b, {}) == Numbers{2, 4, 6, 8, 10, 12, 14, 16, 18, 0.1F, 1.0F / 3});
}

TEST_CASE("index notation nests, and a dimension that no input has is given by the caller") {
  Builder b("net");
  const Term x = b.input("i", f32, {2, 2});
  const Term rows = b.compute(Terms{2}, [&](const Terms& i) {
    const Term total = b.reduce("sum", Terms{2}, [&](const Terms& k) { return x(i[0], k[0]); });
    return total * total;
  });
  b.output("y",
           b.scatter(Terms{b.dim("n")}, rows, [&](const Terms& n) { return Builder::Update{{n[0] % 2}, 1}; }, "sum"));
  const Array three(i64, {});
  *three.data<int64_t>() = 3;
  CHECK(checked_results(b, {floats({2, 2}, {1, 2, 3, 4}), three}) == Numbers{11, 50});
}

TEST_CASE("a term made in an arm may be used after it") {
  Builder b("net");
  const Term x = b.input("x", f32, Terms{2});
  Term shared;
  const Terms picked = b.if_else(
      x(0) > 0, [&] { return Terms{shared = b.bind("shared", x * 10), b.bind("own", x + 1) * 2}; },
      [&] { return Terms{x, x}; });
  b.output("y", picked[1] + shared);
  CHECK(body_of(b).find("\n  shared = ") != std::string::npos);
  CHECK(body_of(b).find("\n    own = ") != std::string::npos);
  CHECK(checked_results(b, {floats({2}, {1, 2})}) == Numbers{14, 26});
  CHECK(checked_results(b, {floats({2}, {-1, 2})}) == Numbers{-11, 22});
}

TEST_CASE("loops carry their states, and a mapper that throws inside one leaves no trace") {
  Builder b("net");
  const Term x = b.input("x", f32, Terms{3});
  CHECK_THROWS_AS(b.scan(3, Terms{x}, [&](const Term&, const Terms& state) { return Terms{state[0](1, 2)}; }), Error);
  b.output("sums", b.scan(3, Terms{0.0}, [&](const Term& t, const Terms& sum) { return Terms{sum[0] + x(t)}; })[0]);
  const Terms last = b.fold(
      9, {x, 0}, [&](const Terms& state) { return state[0](0) < 5; },
      [&](const Term&, const Terms& state) { return Terms{state[0] * 2, state[1] + 1}; });
  b.output("steps", last[1]);
  CHECK(checked_results(b, {floats({3}, {1, 2, 3})}) == Numbers{1, 3, 6, 3});
}

TEST_CASE("a long chain of terms needs no deep stack, and sharing does not multiply it") {
  Builder b("net");
  Term chain = b.input("x", f32, Terms{1});
  for (int n = 0; n < 10'000; ++n) chain = n % 100 == 0 ? b.call("max", {chain, chain}) + 1 : chain + 1;
  b.output("y", chain);
  CHECK(results(b.finish(), {floats({1}, {0})}) == Numbers{10'000});
}

}  // namespace
}  // namespace tdsl::testing
