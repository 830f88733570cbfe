// A tdsl generator. Run with no arguments, it prints the module's assembly.
// Build it with: c++ THIS_FILE.cpp $(pkg-config --cflags --libs tdsl)
#include <tdsl/tdsl.h>

using namespace tdsl;

struct Model {
  Value layer(Value x, Value w, Value b) { return relu(matmul(x, w) + b); }

  Def define_main() {
    Value x = input("x", f32, {2, 32});
    Value w = input("w", f32, {32, 16});
    Value b = input("b", f32, {16});

    Value y = let("y", layer(x, w, b));
    return Def("main", {x, w, b}, {{"y", y}});
  }

  Def main = define_main();
};

int main(int argc, char** argv) try {
  const Model model;
  const Options options = {.module = "dense", .target = "x86_64-unknown-linux-gnu", .cpu = "haswell", .threads = 1};
  const Lowered lowered = lower({model.main}, options);
  return generator_main(argc, argv, build(lowered));
} catch (const Error& error) {
  return report(error);
}
