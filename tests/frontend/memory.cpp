// What is freed where no `Context` is open.
#include <doctest/doctest.h>

#include <thread>

#include "tdsl/program.h"
#include "tdsl/tdsl.h"

namespace tdsl {
namespace {

/// A program with a weight of 3s. `weight` expires when nothing holds that any longer.
Program scaling(std::weak_ptr<std::byte>& weight) {
  const auto values = std::make_shared<std::vector<float>>(1000, 3);
  const std::shared_ptr<std::byte> bytes(values, reinterpret_cast<std::byte*>(values->data()));
  weight = bytes;
  Program program = parse_program(R"(def main(x: f32) -> y { y = x * load("", "w") })");
  program.weights = {{"w", Array(f32, {1000}, bytes)}};
  return program;
}

Array two() {
  const Array x(f32, {});
  x.data<float>()[0] = 2;
  return x;
}

TEST_CASE("a program's graph and weights go with its last def") {
  std::thread([] {
    for (int round = 0; round < 2; ++round) {
      std::weak_ptr<std::byte> weight;
      {
        const Lowered lowered = [&] {
          const std::vector<Def> defs = elaborate(scaling(weight));
          CHECK(defs[0].evaluate({two()})[0].as_double(999) == 6);
          CHECK(defs[0].signature() == "main(x: f32) -> y: f32[1000]");
          return lower(defs, {.threads = 1});
        }();
        CHECK(!weight.expired());
        CHECK(build(lowered).function("main")({two()})[0].as_double(999) == 6);
      }
      CHECK(weight.expired());
    }
  }).join();
}

TEST_CASE("a value that was taken from a def outlives it") {
  std::weak_ptr<std::byte> weight;
  std::thread([&] {
    const auto [x, y] = [&] {
      const Def def = elaborate(scaling(weight))[0];
      return std::pair(def.parameters()[0], def.outputs()[0].value);
    }();
    REQUIRE(!weight.expired());
    CHECK(Def("main", {x}, {{"z", y + 1}}).evaluate({two()})[0].as_double(0) == 7);
  }).join();
  CHECK(weight.expired());
}

}  // namespace
}  // namespace tdsl
