// A tdsl generator. Run with no arguments, it prints the module's assembly.
// Build it with: c++ THIS_FILE.cpp $(pkg-config --cflags --libs tdsl)
#include <tdsl/tdsl.h>

using namespace tdsl;

struct Model {
  Def define_main() {
    Value N = dim("N");
    Value a = input("a", f32, {});
    Value x = input("x", f32, {N});
    Value y = input("y", f32, {N});

    Value i = axis("i", N);
    Value z = let("z", compute(i, a * x(i) + y(i)), 3);

    Def def("main", {a, x, y}, {{"z", z}});
    schedule_main(def);
    return def;
  }

  void schedule_main(const Def& def) {
    Stage z = def["z"];
    auto [io, ii] = z.split("i", 4);
    z.vectorize(ii);
    def.check_schedule();
  }

  Def main = define_main();
};

int main(int argc, char** argv) try {
  const Model model;
  const Options options = {.module = "axpy", .target = "x86_64-unknown-linux-gnu", .cpu = "haswell", .threads = 1};
  const Lowered lowered = lower({model.main}, options);
  return generator_main(argc, argv, build(lowered));
} catch (const Error& error) {
  return report(error);
}
