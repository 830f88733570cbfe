#include <doctest/doctest.h>

#include "tdsl/compute.h"
#include "tdsl/export.h"
#include "tensor/array/file.h"
#include "tests/support/scratch.h"

using namespace tdsl;
using doctest::Contains;

TEST_CASE("an ONNX module holds a model, and says what it cannot do") {
  const Value x = input("x", f32, {dim("N"), 3});
  const Value bias = let("bias", constant(Array(f32, {3})));
  const Module module = export_onnx(Def("shift", {x}, {{"y", x + bias}}));

  CHECK(module.kind() == "onnx");
  CHECK(module.as<OnnxModel>()->symbol() == "shift");
  CHECK(module.as<OnnxModel>()->constant_names() == std::vector<std::string>{"bias"});
  CHECK_THROWS_WITH(module.function("shift"), Contains("not executable"));
  CHECK_THROWS_WITH(module.source("asm"), Contains("only in 'onnx'"));

  const testing::Scratch scratch;
  CHECK_THROWS_WITH(module.save(scratch / "shift.so"), Contains("only as .onnx"));
  module.save(scratch / "shift.onnx");
  CHECK(FileBytes(scratch / "shift.onnx").view() == module.source());
}
