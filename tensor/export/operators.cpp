#include "tensor/export/operators.h"

#include <algorithm>
#include <numeric>

#include "tdsl/registry.h"
#include "tensor/arith/simplify.h"
#include "tensor/export/fields.h"
#include "tensor/ir/fail.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"

namespace tdsl::onnx_export {
namespace {

using Input = Recipe::Input;
using ir::Tensor;

/// One call, and the recipe being written for it. An argument that ONNX cannot take spoils the recipe.
class Call {
 public:
  explicit Call(const ir::Operation* operation)
      : result(operation->results[0]), origin_(*operation->origin), info_(*find_operator(origin_.name)) {}

  void need(bool condition) { fits_ = fits_ && condition; }
  bool has(std::string_view name) const { return !argument(name).is_none(); }
  bool flag(std::string_view name) const { return argument(name).as_bool() == true; }
  std::string_view word(std::string_view name) const { return argument(name).text(); }

  Value argument(std::string_view name) const {
    const auto found = std::ranges::find(info_.parameters, name, &Parameter::name);
    ensure(found != info_.parameters.end(), "a recipe names its operator's parameters");
    return origin_.arguments[found - info_.parameters.begin()];
  }

  Tensor tensor(Value given, DType type) {
    const bool agrees = !given.is_none() && (numeric(given).is_untyped() || given.dtype() == type);
    need(agrees);
    return agrees ? to_tensor(meet(numeric(given), type)) : result;
  }
  /// With the result's type.
  Tensor tensor(Value given) { return tensor(given, result->dtype); }
  Tensor tensor(const char* name) { return tensor(argument(name)); }
  Tensor tensor(const char* name, const ir::Exprs& shape) {
    const Tensor found = tensor(name);
    need(found->shape == shape);
    return found;
  }

  int64_t integer(Value given) {
    const std::optional<int64_t> known = given.is_none() ? std::nullopt : given.as_int();
    need(known.has_value());
    return known.value_or(0);
  }
  int64_t integer(const char* name) { return integer(argument(name)); }

  float real(const char* name) {
    const std::optional<double> known = argument(name).as_double();
    need(known.has_value());
    return static_cast<float>(known.value_or(0));
  }

  /// `count` numbers, from a list that is repeated if it is shorter.
  Ints integers(const char* name, size_t count) {
    const Value given = argument(name);
    const std::vector<Value> items = given.kind() == Value::Kind::Scalar ? std::vector(1, given) : given.items();
    need(!items.empty() && count % items.size() == 0);
    Ints numbers(count);
    for (size_t i = 0; i < count && fits_; ++i) numbers[i] = integer(items[i % items.size()]);
    return numbers;
  }

  Input add(std::string op, std::vector<Input> inputs, Attributes attributes = {}) {
    recipe_.nodes.push_back({std::move(op), std::move(inputs), std::move(attributes)});
    return recipe_.nodes.size() - 1;
  }
  Input permute(const Input& input, const Ints& order) {
    return std::ranges::is_sorted(order) ? input : add("Transpose", {input}, {{"perm", order}});
  }

  void use_blocks() { recipe_.has_blocks = true; }

  std::optional<Recipe> finish() const {
    return fits_ && !recipe_.nodes.empty() ? std::optional(recipe_) : std::nullopt;
  }

  Tensor result;

 private:
  const ir::Origin& origin_;
  const OperatorInfo& info_;
  Recipe recipe_;
  bool fits_ = true;
};

Ints in_order(int64_t rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

void matmul(Call& call) {
  const auto factor = [&](const char* name, const char* flag) {
    const Tensor tensor = call.tensor(name);
    Ints order = in_order(tensor->rank());
    if (call.flag(flag) && order.size() > 1) std::swap(order.back(), order[order.size() - 2]);
    return call.permute(tensor, order);
  };
  call.add("MatMul", {factor("a", "transpose_a"), factor("b", "transpose_b")});
}

/// A node over sliding windows, with the image turned to ONNX's layout and back.
void windowed(Call& call, const char* op, std::vector<Input> others, Attributes attributes, const Ints& strides) {
  const Tensor x = call.tensor("x");
  const size_t axes = x->rank() - 2;
  const Ints dilations = call.integers("dilation", axes);
  const bool is_dilated = std::ranges::count(dilations, 1) != std::ssize(dilations);
  call.need(axes >= 1 && axes <= 3 && (!is_dilated || op != std::string_view("AveragePool")));
  if (is_dilated) attributes.emplace_back("dilations", dilations);
  attributes.emplace_back("strides", strides);
  if (call.word("padding") == "explicit") {
    const Ints pads = call.integers("pad", 2 * axes);
    call.need(std::ranges::all_of(pads, [](int64_t pad) { return pad >= 0; }));
    attributes.emplace_back("pads", pads);
  } else {
    call.need(!is_dilated);
    attributes.emplace_back("auto_pad",
                            std::string(call.word("padding") == "same_upper" ? "SAME_UPPER" : "SAME_LOWER"));
  }

  Ints order = in_order(x->rank());
  if (call.word("layout") == "NHWC") {
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
  } else if (call.word("layout") != "NCHW") {
    std::rotate(order.begin(), order.end() - 2, order.end());
    std::swap(order[0], order[1]);
  }
  Ints back(order.size());
  for (size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<int64_t>(i);
  others.insert(others.begin(), call.permute(x, order));
  call.permute(call.add(op, std::move(others), std::move(attributes)), back);
}

template <bool kTransposed>
void conv(Call& call) {
  const Tensor w = call.tensor("w");
  const size_t axes = w->rank() - 2;
  const int64_t groups = call.integer("groups");
  std::vector<Input> others{w};
  Attributes attributes{{"group", groups}};
  const std::optional<int64_t> filters = ir::constant_value(w->shape[kTransposed ? 1 : 0]);
  if (call.has("bias")) others.emplace_back(call.tensor("bias", {filters.value_or(0) * (kTransposed ? groups : 1)}));
  const Ints strides = call.integers("stride", axes);
  if (kTransposed) {
    const Ints extra = call.integers("output_pad", axes);
    call.need(!call.has("size") && call.word("padding") == "explicit" &&
              std::ranges::equal(extra, strides, std::less()));
    attributes.emplace_back("output_padding", extra);
  }
  windowed(call, kTransposed ? "ConvTranspose" : "Conv", others, attributes, strides);
}

/// Engines differ on `ceil_mode`, on `same` margins and on a window wholly in a margin, so those go by definition.
template <bool kMean>
void pool(Call& call) {
  const size_t axes = call.result->rank() - 2;
  const Ints kernel = call.integers("kernel", axes);
  const Ints pads = call.integers("pad", 2 * axes);
  call.need(!call.flag("ceil_mode") && call.word("padding") == "explicit");
  for (size_t i = 0; i < pads.size(); ++i) call.need(pads[i] < kernel[i % axes]);
  Attributes attributes{{"kernel_shape", kernel}};
  if (kMean && call.flag("count_pad")) attributes.emplace_back("count_include_pad", int64_t{1});
  windowed(call, kMean ? "AveragePool" : "MaxPool", {}, attributes,
           call.has("stride") ? call.integers("stride", axes) : kernel);
}

void layer_norm(Call& call) {
  const ir::Exprs& shape = call.result->shape;
  const int64_t axis = call.integer("axis");
  const ir::Exprs row(axis < 0 ? shape.end() + axis : shape.begin() + axis, shape.end());
  std::vector<Input> inputs{call.tensor("x"), call.tensor("gain", row)};
  if (call.has("bias")) inputs.emplace_back(call.tensor("bias", row));
  call.add("LayerNormalization", inputs, {{"axis", axis}, {"epsilon", call.real("eps")}});
}

void per_channel(Call& call, const char* op, std::initializer_list<const char*> parameters) {
  call.need(call.result->rank() >= 2);
  if (call.result->rank() < 2) return;
  std::vector<Input> inputs{call.tensor("x")};
  for (const char* name : parameters) inputs.emplace_back(call.tensor(name, {call.result->shape[1]}));
  call.add(op, inputs, {{"epsilon", call.real("eps")}});
}

void batch_norm(Call& call) {
  call.need(call.integer("axis") == 1);
  per_channel(call, "BatchNormalization", {"gain", "bias", "mean", "variance"});
}

void reshape(Call& call) { call.add("Reshape", {call.tensor("x"), call.result->shape}, {{"allowzero", int64_t{1}}}); }

void transpose(Call& call) {
  const int rank = call.result->rank();
  Ints order = call.has("axes") ? call.integers("axes", rank) : in_order(rank);
  if (!call.has("axes")) std::ranges::reverse(order);
  for (int64_t& axis : order) axis += axis < 0 ? rank : 0;
  call.permute(call.tensor("x"), order);
}

void concat(Call& call) {
  std::vector<Input> parts;
  for (const Value part : call.argument("tensors").items()) parts.emplace_back(call.tensor(part));
  call.add("Concat", parts, {{"axis", call.integer("axis")}});
}

void cumsum(Call& call) {
  const DType type = call.result->dtype;
  call.need(carrier_of(type) == type);
  const Input axis = call.add("Squeeze", {ir::Exprs{call.integer("axis")}});
  call.add("CumSum", {call.tensor("x"), axis},
           {{"exclusive", int64_t{call.flag("exclusive")}}, {"reverse", int64_t{call.flag("reverse")}}});
}

void on_x(Call& call, const char* op, Attributes attributes = {}) {
  call.add(op, {call.tensor("x")}, std::move(attributes));
}

void softmax(Call& call) {
  call.need(!call.flag("masked"));
  on_x(call, "Softmax", {{"axis", call.integer("axis")}});
}

bool fits_nibbles(Tensor tensor) {
  if (tensor->dtype != u8 || !tensor->producer->is_constant) return false;
  const Array& codes = contents_of(tensor);
  return std::all_of(codes.data<uint8_t>(), codes.data<uint8_t>() + codes.size(),
                     [](uint8_t code) { return code < 16; });
}

/// Between floats and the integers of the type `codes`.
void on_grid(Call& call, const char* op, Tensor x, DType codes) {
  const Tensor scale = call.tensor(call.argument("scale"), f32);
  const Value given = call.argument("zero");
  call.need((codes == u8 || codes == i8) && (given.is_none() || !given.is_untyped()));
  call.need(!given.is_none() || x->dtype != f32 || codes == u8);
  std::vector<Tensor> tensors{x, scale};
  if (!given.is_none() && !given.is_untyped()) tensors.push_back(call.tensor(given, codes));
  call.need(tensors.back()->shape == scale->shape);
  if (scale->rank() == 0) {
    call.add(op, {tensors.begin(), tensors.end()});
    return;
  }

  // A scale with one element serves everything, whatever its rank, and goes by definition.
  const int64_t block = call.integer("block");
  call.need(ir::known_shape(scale->shape) && ir::known_shape(x->shape) && ir::product(scale->shape) != 1);
  Attributes attributes{{"axis", call.integer("axis")}};
  std::vector<Input> inputs(tensors.begin(), tensors.end());
  if (block != 0) {
    call.use_blocks();
    attributes.emplace_back("block_size", block);
    if (fits_nibbles(x) && (tensors.size() == 2 || fits_nibbles(tensors[2]))) {
      for (size_t n = 0; n < tensors.size(); n += 2) inputs[n] = Recipe::Nibbles{tensors[n]};
    }
  }
  call.add(op, inputs, attributes);
}

void quantize(Call& call) { on_grid(call, "QuantizeLinear", call.tensor(call.argument("x"), f32), call.result->dtype); }

void dequantize(Call& call) {
  const DType codes = call.argument("x").dtype();
  on_grid(call, "DequantizeLinear", call.tensor(call.argument("x"), codes), codes);
}

struct Mapping {
  std::string_view name;
  void (*write)(Call&);
};

constexpr Mapping kAnyType[] = {
    {"concat", concat},   {"cumsum", cumsum},       {"flatten", reshape},   {"reshape", reshape},
    {"squeeze", reshape}, {"transpose", transpose}, {"unsqueeze", reshape}, {"quantize", quantize},
};

/// Engines have these for f32, and seldom for more.
constexpr Mapping kOnlyF32[] = {
    {"avg_pool", pool<true>},
    {"avg_pool2d", pool<true>},
    {"batch_norm", batch_norm},
    {"conv", conv<false>},
    {"conv2d", conv<false>},
    {"conv_transpose", conv<true>},
    {"dequantize", dequantize},
    {"elu", [](Call& call) { on_x(call, "Elu", {{"alpha", call.real("alpha")}}); }},
    {"hard_sigmoid",
     [](Call& call) { on_x(call, "HardSigmoid", {{"alpha", call.real("slope")}, {"beta", call.real("offset")}}); }},
    {"hard_swish", [](Call& call) { on_x(call, "HardSwish"); }},
    {"instance_norm", [](Call& call) { per_channel(call, "InstanceNormalization", {"gain", "bias"}); }},
    {"layer_norm", layer_norm},
    {"leaky_relu", [](Call& call) { on_x(call, "LeakyRelu", {{"alpha", call.real("slope")}}); }},
    {"log_softmax", [](Call& call) { on_x(call, "LogSoftmax", {{"axis", call.integer("axis")}}); }},
    {"matmul", matmul},
    {"max_pool", pool<false>},
    {"max_pool2d", pool<false>},
    {"relu", [](Call& call) { on_x(call, "Relu"); }},
    {"softmax", softmax},
    {"softplus", [](Call& call) { on_x(call, "Softplus"); }},
};

const Mapping* find_mapping(std::span<const Mapping> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Mapping::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Recipe> recipe_for(const ir::Operation* operation) {
  const ir::Origin* origin = operation->origin;
  if (origin == nullptr || operation->results.size() != 1 || origin->result.node()->tensor != operation->results[0]) {
    return std::nullopt;
  }
  const Mapping* mapping = find_mapping(kAnyType, origin->name);
  if (mapping == nullptr && operation->results[0]->dtype == f32) mapping = find_mapping(kOnlyF32, origin->name);
  // Engines refuse many operators where the result is empty.
  const bool is_empty = std::ranges::count(operation->results[0]->shape, ir::Expr(0)) > 0;
  if (mapping == nullptr || origin->result.is_untyped() || is_empty) return std::nullopt;
  Call call(operation);
  mapping->write(call);
  return call.finish();
}

}  // namespace tdsl::onnx_export
