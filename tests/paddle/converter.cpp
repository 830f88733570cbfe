#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "tdsl/paddle.h"
#include "tests/frontend/support.h"

namespace tdsl::testing {
namespace {

using doctest::Contains;
using paddle::Converter;
using paddle::Node;
using Ints = std::vector<int64_t>;
using Names = std::vector<std::string>;

const std::string kCrnn = "tests/paddle/fixtures/protobuf/crnn";

Names names_of(const std::vector<NamedTerm>& terms) {
  Names names;
  for (const NamedTerm& term : terms) names.push_back(term.name);
  return names;
}

/// What one operator makes of the input `X`.
Numbers mapped(const std::string& type, const Array& x, decltype(paddle::Op::attributes) attributes) {
  Converter converter;
  converter.create_input("x", x.dtype(), x.shape());
  converter.run({type, {{"X", {"x"}}}, {{"Out", {"y"}}}, std::move(attributes)});
  converter.fetch("y");
  return results(converter.program(), {x});
}

TEST_CASE("a model is built by hand, one operator at a time") {
  Converter converter("net");
  converter.create_input("x", f32, {-1, 2});
  converter.create_parameter("w", floats({2, 2}, {1, 2, 3, -4}));
  converter.run({"mul", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"fc/0"}}}});
  converter.fetch("fc/0");
  const Array x = floats({2, 2}, {1, 1, 2, 0});
  CHECK(results(converter.program(), {x}) == Numbers{4, -2, 2, 4});

  converter.run({"scale", {{"X", {"fc/0"}}}, {{"Out", {"h"}}}, {{"scale", 2.0}, {"bias", 1.0}}});
  converter.run({"pd_op.relu", {{"0", {"h"}}}, {{"0", {"h"}}}});
  converter.fetch("h");
  CHECK(converter.program().module == "net");
  CHECK(results(converter.program(), {x}) == Numbers{4, -2, 2, 4, 9, 0, 5, 9});
  CHECK(converter.variable("h").value().describe() == "f32[x_0, 2]");
  CHECK(converter.variables().size() == 4);
  CHECK(converter.program_names().at("fc/0") == "fc/0");
  CHECK(names_of(converter.fetch_list()) == Names{"fc/0", "h"});
  CHECK(names_of(converter.fetch_list({"h"})) == Names{"h"});
  CHECK_THROWS_WITH(converter.fetch_list({"w"}), Contains("no fetch 'w'"));
  CHECK_THROWS_WITH(converter.variable("fc/1"), Contains("no variable 'fc/1'"));
}

TEST_CASE("a mapper of one's own serves old and new names, in its converter only") {
  Converter converter;
  converter.create_input("x", f32, {2});
  const paddle::Op shift = {"shift", {{"X", {"x"}}}, {{"Up", {"up"}}, {"Down", {"down"}}}, {{"by", 3.0}}};
  CHECK_THROWS_WITH(converter.run(shift), Contains("(shift): it has no mapper"));
  converter.register_mapper("shift(X) -> Up, Down", [](Node& node) {
    return Terms{node["X"] + node.real("by", 1), node["X"] - node.real("by", 1)};
  });
  converter.run(shift);
  converter.run({"pd_op.shift", {{"0", {"up"}}}, {{"1", {"y"}}}});
  converter.fetch("down");
  converter.fetch("y");
  CHECK(results(converter.program(), {floats({2}, {10, 20})}) == Numbers{7, 17, 12, 22});
  CHECK(std::ranges::count(Converter().operator_types(), "shift") == 0);
  CHECK_THROWS_WITH(converter.register_mapper("shift", {}), Contains("not a signature"));
}

TEST_CASE("an operator that is refused changes nothing") {
  Converter converter;
  converter.create_input("x", f32, {2});
  CHECK_THROWS_WITH(converter.run({"relu", {}, {{"Out", {"x"}}}}), "node 'x' (relu): its input 'X' is missing");
  CHECK_THROWS_WITH(converter.run({"relu", {{"X", {"x"}}, {"Mask", {"x"}}}, {{"Out", {"x"}}}}),
                    "node 'x' (relu): its input 'Mask' is not supported");
  converter.fetch("x");
  CHECK(results(converter.program(), {floats({2}, {-1, 1})}) == Numbers{-1, 1});
}

TEST_CASE("a folder is loaded with feed shapes, and can be extended") {
  Converter converter;
  converter.load(kCrnn, {.shapes = {{"x", {1, 3, 16, 8}}}});
  REQUIRE(converter.fetch_list().size() == 1);
  const NamedTerm scores = converter.fetch_list()[0];
  CHECK(scores.term.value().describe() == "f32[1, 2, 11]");
  CHECK(converter.variable("conv2d_0.w_0").value().describe() == "f32[8, 3, 3, 3]");
  converter.run({"reduce_sum", {{"X", {scores.name}}}, {{"Out", {"total"}}}, {{"reduce_all", true}}});
  converter.fetch("total");

  const Program program = converter.program();
  CHECK(program.module == "crnn");
  CHECK(program.imported_files == Names{kCrnn + "/model.pdiparams", kCrnn + "/model.pdmodel"});
  // Each of the two columns is a softmax.
  CHECK(results(program, {Array(f32, {1, 3, 16, 8})}).back() == doctest::Approx(2));
}

TEST_CASE("operators that only Paddle 1 can run") {
  const Array x = floats({1, 1, 1, 3}, {1, 2, 3});
  const Ints margins = {0, 0, 2, 1};
  CHECK(mapped("pad2d", x, {{"paddings", margins}, {"pad_value", 9.0}}) == Numbers{9, 9, 1, 2, 3, 9});
  CHECK(mapped("pad2d", x, {{"paddings", margins}, {"mode", "reflect"}}) == Numbers{3, 2, 1, 2, 3, 2});
  CHECK(mapped("pad2d", x, {{"paddings", Ints{1, 0, 0, 0}}, {"mode", "edge"}}) == Numbers{1, 2, 3, 1, 2, 3});
  const Array ids(i64, {2, 1});
  ids.data<int64_t>()[0] = 2;
  CHECK(mapped("one_hot", ids, {{"depth", 3}}) == Numbers{0, 0, 1, 1, 0, 0});
}

TEST_CASE("the manual lists exactly the operators that have mappers") {
  std::ifstream manual("docs/paddle.md");
  std::string line;
  while (std::getline(manual, line) && line != "| Family | Operators |") continue;
  std::set<std::string> listed;
  while (std::getline(manual, line) && !line.empty()) {
    std::istringstream pieces(line);
    for (std::string name; std::getline(pieces, name, '`') && std::getline(pieces, name, '`');) listed.insert(name);
  }
  for (const std::string& type : Converter().operator_types()) {
    CAPTURE(type);
    CHECK(listed.erase(type) == 1);
  }
  CHECK(listed.empty());
}

}  // namespace
}  // namespace tdsl::testing
