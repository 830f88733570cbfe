#include <doctest/doctest.h>

#include "tdsl/compute.h"
#include "tdsl/ops.h"
#include "tensor/ir/visit.h"
#include "tensor/value/internal.h"

namespace tdsl {
namespace {

/// The message and its help, as one text; empty if nothing is thrown.
std::string complaint(FunctionRef<Value()> mistake) {
  try {
    mistake();
  } catch (const Error& error) {
    std::string text = error.message;
    for (const std::string& line : error.help) text += "; " + line;
    return text;
  }
  return "";
}

ir::Expr element_of(Value tensor) { return ir::as<ir::Compute>(to_tensor(tensor))->elements[0]; }

bool divides(Value tensor) {
  return !ir::collect(element_of(tensor), ir::Op::Div).empty() || !ir::collect(element_of(tensor), ir::Op::Mod).empty();
}

TEST_CASE("a call's mistakes are named, with the likely spelling") {
  const Value x = input("x", f32, {1, 3, 8, 8});
  const Value w = input("w", f32, {4, 3, 3, 3});
  const std::pair<std::string, const char*> cases[] = {
      {complaint([&] { return call("sofmax", {{"", x}}); }), "did you mean 'softmax'?"},
      {complaint([&] { return call("conv2d", {{"", x}, {"", w}, {"stirde", 2}}); }), "did you mean 'stride'?"},
      {complaint([&] { return call("conv2d", {{"", x}}); }), "conv2d needs an argument for 'w'"},
      {complaint([&] { return call("relu", {{"", x}, {"", x}}); }), "relu takes at most 1 argument, not 2"},
      {complaint([&] { return call("relu", {{"", x}, {"x", x}}); }), "relu is given 'x' twice"},
      {complaint([&] { return call("max", {{"axis", 1}, {"", x}}); }), "by position after one by name"},
      {complaint([&] { return conv2d(x, w, {.layout = "NHCW"}); }), "the choices are NCHW, NHWC"},
      {complaint([&] { return conv2d(x, w, {.groups = dim("G")}); }), "'groups' must be a whole number that is known"},
      {complaint([&] { return conv2d(x, w, {.stride = 0}); }), "conv2d: 'stride' must be positive"},
      {complaint([&] { return conv2d(x, w, {.pad = {1, 1, 1}}); }), "'pad' must have 2 or 4 members"},
      {complaint([&] { return conv2d(x, w, {.dilation = 4}); }), "a window of 9 does not fit in an extent of 8"},
      {complaint([&] { return conv2d(x, w, {.groups = 2}); }), "has 3 channels"},
      {complaint([&] { return reshape(x, {5, -1}); }), "different numbers of elements"},
      {complaint([&] { return split(x, 3, {.axis = 2}); }), "an extent of 8 cannot be cut into 3 equal parts"},
      {complaint([&] { return sum(x, {.axis = {1, -3}}); }), "the axes must be distinct"},
      {complaint([&] { return mean(cast(i32, x)); }), "mean: needs floats"},
      {complaint([&] { return top_k(x, 9); }), "cannot take 9 of 8"},
  };
  for (const auto& entry : cases) CHECK_MESSAGE(entry.first.find(entry.second) != std::string::npos, entry.first);
}

TEST_CASE("a result records the outermost call that made it, with defaults filled in") {
  const Value x = input("x", f32, {2, 3});
  const ir::Tensor y = to_tensor(flatten(softmax(x)));
  CHECK(y->label == "flatten");
  const ir::Origin* origin = to_tensor(y->producer->origin->arguments[0])->producer->origin;
  CHECK(origin->name == "softmax");
  CHECK(origin->arguments[1].as_int() == -1);
}

TEST_CASE("an operand that is handed back keeps its own origin") {
  const Value y = relu(input("x", f32, {2, 3}));
  CHECK(pad(y).id() == y.id());
  CHECK(to_tensor(y)->producer->origin->name == "relu");
}

TEST_CASE("a reshape divides an index only where it merges axes") {
  const Value b = dim("B");
  const Value t = dim("T");
  const Value heads = reshape(input("x", f32, {b, t, 384}), {b, t, -1, 32});
  CHECK(heads.describe() == "f32[B, T, 12, 32]");
  CHECK_FALSE(divides(heads));
  CHECK_FALSE(divides(reshape(input("rows", f32, {b * t, 1, 8}), {b, t, 2, 4})));
  CHECK(divides(reshape(heads, {b, t, 384})));
}

TEST_CASE("a convolution is one sum, with no channel loop if it is depthwise") {
  const Value x = input("x", f32, {1, 4, 8, 8});
  CHECK(element_of(conv2d(x, input("w", f32, {4, 4, 3, 3}), {.pad = 1})).operands().size() == 4);
  CHECK(element_of(conv2d(x, input("w", f32, {4, 1, 3, 3}), {.groups = 4})).operands().size() == 3);
}

TEST_CASE("a transposed convolution sums only the taps that reach an output") {
  const Value y = conv_transpose(input("x", f32, {1, 2, 8}), input("w", f32, {2, 3, 7}), {.stride = 4});
  CHECK(ir::constant_value(element_of(y)[1].extent()) == 2);
}

}  // namespace
}  // namespace tdsl
