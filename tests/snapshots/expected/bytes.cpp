// A tdsl generator. Run with no arguments, it prints the module's assembly.
// Build it with: c++ THIS_FILE.cpp $(pkg-config --cflags --libs tdsl)
#include <tdsl/tdsl.h>

using namespace tdsl;

struct Model {
  Value w = let("w", [&] {
    Value k = axis("k", 48);
    Value j = axis("j", 16);
    return compute({k, j}, cast(i8, (k * 7 + j * 13) % 255 - 127));
  }());

  Def define_main() {
    Value x = input("x", u8, {2, 48});

    Value y = let("y", quantize(matmul(dequantize(x, 0.5, cast(u8, 3)), dequantize(w, 0.25)), 64.0, cast(u8, 128)), 5);
    return Def("main", {x}, {{"y", y}});
  }

  Def main = define_main();
};

int main(int argc, char** argv) try {
  const Model model;
  const Options options = {.module = "bytes", .target = "x86_64-unknown-linux-gnu", .cpu = "haswell", .threads = 1};
  const Lowered lowered = lower({model.main}, options);
  return generator_main(argc, argv, build(lowered));
} catch (const Error& error) {
  return report(error);
}
