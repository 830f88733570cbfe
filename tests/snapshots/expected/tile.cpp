// A tdsl generator. Run with no arguments, it prints the module's assembly.
// Build it with: c++ THIS_FILE.cpp $(pkg-config --cflags --libs tdsl)
#include <tdsl/tdsl.h>

using namespace tdsl;

struct Model {
  Def define_main() {
    Value a = input("a", f32, {4, 64});
    Value b = input("b", f32, {64, 16});

    Value i = axis("i", 4);
    Value j = axis("j", 16);
    Value k = axis("k", 64);
    Value c = let("c", compute({i, j}, sum_over(k, a(i, k) * b(k, j))));

    Def def("main", {a, b}, {{"c", c}});
    schedule_main(def);
    return def;
  }

  void schedule_main(const Def& def) {
    Stage c = def["c"];
    c.reorder({"k", "i", "j"});
    c.unroll("i");
    c.vectorize("j");
    def.check_schedule();
  }

  Def main = define_main();
};

int main(int argc, char** argv) try {
  const Model model;
  const Options options = {.module = "tile", .target = "x86_64-unknown-linux-gnu", .cpu = "haswell", .threads = 1};
  const Lowered lowered = lower({model.main}, options);
  return generator_main(argc, argv, build(lowered));
} catch (const Error& error) {
  return report(error);
}
