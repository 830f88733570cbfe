// A tdsl generator. Run with no arguments, it prints the module's assembly.
// Build it with: c++ THIS_FILE.cpp $(pkg-config --cflags --libs tdsl)
#include <tdsl/tdsl.h>

using namespace tdsl;

struct Model {
  Def define_main() {
    Value table = input("table", i16, {256});
    Value at = input("at", i32, {3});

    Value k = axis("k", 3);
    Value total = let("total", sum_over(k, cast(i32, table(at(k)))), 3);
    return Def("main", {table, at}, {{"total", total}});
  }

  Def main = define_main();
};

int main(int argc, char** argv) try {
  const Model model;
  const Options options = {.module = "lookup", .target = "x86_64-unknown-linux-gnu", .cpu = "haswell", .threads = 1};
  const Lowered lowered = lower({model.main}, options);
  return generator_main(argc, argv, build(lowered));
} catch (const Error& error) {
  return report(error);
}
