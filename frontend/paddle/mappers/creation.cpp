// Constants, ranges and copies.
#include <algorithm>
#include <charconv>

#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

template <class Number>
std::optional<Number> parsed(const std::string& text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// `value` is only a float, so exporters repeat it as text.
Term fill_value(Node& node) {
  const std::string text = node.text("str_value", "");
  if (node.has("ValueTensor") || text.empty()) return node.number("ValueTensor|value", 0);
  if (const auto whole = parsed<int64_t>(text)) return *whole;
  if (const auto real = parsed<double>(text)) return *real;
  refuse("its value '{}' is not a number", text);
}

Term filled(Node& node, const Terms& shape, DType otherwise) {
  return node.call("full", {shape, node.cast(node.dtype("dtype", otherwise), fill_value(node))});
}

Term fill(Node& node) { return filled(node, node.numbers("ShapeTensor|ShapeTensorList|shape"), f32); }
Term fill_like(Node& node) { return filled(node, node["X"].shape(), node["X"].dtype()); }

Term fill_like_batch(Node& node) {
  const Terms shape = node.numbers("shape");
  const Term batch = node["Input"].extent(axis_of(node, "input_dim_idx", 0, node["Input"].rank()));
  const int place = position_of(node.integer("output_dim_idx", 0), static_cast<int>(shape.size()));
  return filled(node, replaced(shape, place, batch), f32);
}

/// The tuple lets an array of tensors through.
Term assign(Node& node) {
  node.ignore("Output");
  return node.builder().tuple(Terms(1, node["X"]));
}

Term assign_value(Node& node) {
  node.ignore("Output");
  const DType type = node.dtype("dtype", f32);
  const char* names = "values|fp32_values|fp64_values|int32_values|int64_values|bool_values";
  const Reals reals = is_float(type) ? node.reals(names) : Reals();
  const Ints wholes = is_float(type) ? Ints() : node.integers(names);
  const Array wide(is_float(type) ? f64 : i64, {std::ssize(reals) + std::ssize(wholes)});
  std::ranges::copy(reals, wide.data<double>());
  std::ranges::copy(wholes, wide.data<int64_t>());
  const Term values =
      node.call("reshape", {node.cast(type, node.builder().constant("values", wide)), node.integers("shape")});
  const std::optional<Array> array = values.value().as_array();
  return array ? node.builder().constant("values", *array) : values;
}

Term range(Node& node) {
  const DType type = node.dtype("dtype", node["Start"].dtype());
  const auto bound = [&](const char* slot) {
    // The count is worked out in the result's precision, so even bare numbers take that.
    return is_float(type) ? node.cast(type, node.number(slot)) : number_in(node, i64, node.number(slot));
  };
  return node.cast(type, node.call("arange", {bound("Start"), bound("End"), bound("Step")}));
}

Term linspace(Node& node) {
  const DType type = node.dtype("dtype", f32);
  const auto end = [&](const char* slot) { return node.cast(f64, node.cast(type, node.number(slot))); };
  return node.cast(type, node.call("linspace", {end("Start"), end("Stop"), node.number("Num")}));
}

Term eye(Node& node) {
  const Term rows = reduced(node.cast(i64, node.number("num_rows")));
  const Term columns = reduced(node.cast(i64, node.number("num_columns", -1)));
  return node.call("eye", {rows, columns.value().as_int() == -1 ? rows : columns, 0, node.dtype("dtype", f32)});
}

Term one_hot(Node& node, const Term& indices) {
  return node.cast(node.dtype("dtype", f32), node.call("one_hot", {indices, node.number("depth_tensor|depth")}));
}

}  // namespace

Mappers creation_mappers() {
  return {
      {"assign share_data memcpy pd_op.assign_out(X, Output)", assign},
      {"assign_value(Output)", assign_value},
      {"fill_constant pd_op.full()", fill},
      {"pd_op.full_with_tensor(ValueTensor, ShapeTensor)", fill},
      {"pd_op.full_int_array()",
       [](Node& node) { return node.cast(node.dtype("dtype", i64), node.integers("value")); }},
      {"fill_any_like fill_zeros_like pd_op.full_like(X, ValueTensor)", fill_like},
      {"fill_constant_batch_size_like pd_op.full_batch_size_like(Input)", fill_like_batch},
      {"range pd_op.arange(Start, End, Step)", range},
      {"linspace(Start, Stop, Num)", linspace},
      {"eye(num_rows, num_columns)", eye},
      {"one_hot(X)", [](Node& node) { return one_hot(node, node.call("squeeze", {node["X"], -1})); }},
      {"one_hot_v2 pd_op.one_hot(X, depth)", [](Node& node) { return one_hot(node, node["X"]); }},
  };
}

}  // namespace tdsl::paddle
