// Products, windows and reductions.
#include <algorithm>

#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

using file::Operator;
using enum Mapper::Integers;

const char* padding_of(int code) { return code == 0 ? "same_upper" : "explicit"; }

/// Sums of 16-bit activations have 64 bits, unless the bias has 32.
DType sum_type(const Tensor& x, const Term& bias) {
  if (x.type != i8 && x.type != i16) refuse("'{}' must be i8 or i16, not {}", x.name, name_of(x.type));
  return x.type == i16 && !bias.is_none() && bias.dtype() == i64 ? i64 : i32;
}

Term signed_weights(const Node& node, const Tensor& weights, DType type) {
  if (weights.type != i8 || !weights.is_quantized()) refuse("its weights must be quantised, as i8");
  if (std::ranges::any_of(weights.zeros, [](int64_t zero) { return zero != 0; }))
    refuse("its weights must have a zero point of 0");
  return node.cast(type, weights.term);
}

std::vector<Factor> factors_of(const Tensor& x, const Tensor& weights, float scale) {
  std::vector<Factor> factors;
  for (const float each : weights.scales) factors.emplace_back(double{x.scale()} * each / scale);
  return factors;
}

/// `order` makes the weights' axes those that `name` takes. Under float activations, narrow weights are widened.
Term convolved(const Node& node, const char* name, std::array<size_t, 3> inputs, const Ints& order, const Options& how,
               int activation) {
  const auto [image, filters, offsets] = inputs;
  const Tensor& x = node.input(image);
  const auto apply = [&](const Term& left, const Term& right) {
    return node.call(name, {left, node.call("transpose", {right, order})}, with(how, {{"layout", "NHWC"}}));
  };
  if (!x.is_quantized()) {
    const Term sums = apply(x.term, node.real(filters));
    return node.finished(node.has(offsets) ? sums + node.real(offsets) : sums, activation);
  }
  const Term bias = node.has(offsets) ? node[offsets] : Term();
  const DType type = sum_type(x, bias);
  const Term sums = apply(node.cast(type, node.centred(image)), signed_weights(node, node.input(filters), type));
  const std::vector<Factor> factors = factors_of(x, node.input(filters), node.output().scale());
  return node.requantized(bias.is_none() ? sums : sums + bias, factors, activation);
}

template <class Table>
Term conv(const Node& node, const Table& o, const Ints& order) {
  const Ints& image = node.input(0).shape;
  const Ints& filters = node.input(1).shape;
  if (image.size() != 4 || filters.size() != 4 || filters[order[1]] == 0) refuse("its image and weights need 4 axes");
  const Options how = {{"stride", {o.stride_y(), o.stride_x()}},
                       {"dilation", {o.dilation_y(), o.dilation_x()}},
                       {"groups", image[3] / filters[order[1]]},
                       {"padding", padding_of(o.padding())}};
  return convolved(node, "conv2d", {0, 1, 2}, order, how, o.activation());
}

Term transposed_conv(const Node& node) {
  const auto& o = node.options(&Operator::options_as_TransposedConv);
  const Ints& shape = node.output().shape;
  if (shape.size() != 4) refuse("its result needs 4 axes");
  const Options how = {
      {"stride", {o.stride_y(), o.stride_x()}}, {"size", {shape[1], shape[2]}}, {"padding", "same_upper"}};
  return convolved(node, "conv_transpose", {2, 1, 3}, {3, 0, 1, 2}, how, o.activation());
}

Term dense(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Dense);
  if (o.weights_format() != 0) refuse("shuffled weights are not supported");
  Tensor rows = node.input(0);
  rows.term = node.call("reshape", {rows.term, {-1, node[1].extent(-1)}});
  Term y;
  if (rows.is_quantized()) {
    const Term sums = dense_sums(node, rows, node.input(1), node.has(2) ? node[2] : Term());
    y = node.requantized(sums, dense_factors(rows, node.input(1), node.output().scale()), o.activation());
  } else {
    y = node.call("matmul", {rows.term, node.real(1), false, true});
    y = node.finished(node.has(2) ? y + node.real(2) : y, o.activation());
  }
  return node.call("reshape", {y, node.output().shape});
}

Options window_of(const file::Pool& o) {
  return {{"kernel", {o.height(), o.width()}},
          {"stride", {o.stride_y(), o.stride_x()}},
          {"layout", "NHWC"},
          {"padding", padding_of(o.padding())}};
}

/// What a pool of integers gives is already in steps of the result's scale, zero point and all.
Term pooled(const Node& node, const Term& x, const file::Pool& o) {
  return node.finished(node.output().is_quantized() ? node.cast(i32, x) - node.output().zero() : x, o.activation());
}

Term max_pool(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Pool);
  return pooled(node, node.call("max_pool2d", {node[0]}, window_of(o)), o);
}

Term average_pool(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Pool);
  if (!node.input(0).is_quantized()) return pooled(node, node.call("avg_pool2d", {node[0]}, window_of(o)), o);
  const Ints& shape = node.input(0).shape;
  if (shape.size() != 4 || node.output().shape.size() != 4) refuse("its image and result need 4 axes");
  const auto start = [&](int axis, const Term& place, int64_t stride, int64_t size) {
    const int64_t margins = std::max<int64_t>((node.output().shape[axis] - 1) * stride + size - shape[axis], 0);
    return place * stride - (o.padding() == 0 ? margins / 2 : 0);
  };
  const Term means =
      node.builder.compute(Terms(node.output().shape.begin(), node.output().shape.end()), [&](const Terms& i) {
        const Term top = start(1, i[1], o.stride_y(), o.height());
        const Term left = start(2, i[2], o.stride_x(), o.width());
        const auto inside = [&](const Term& first, int64_t size, int axis) {
          return node.call("min", {first + size, shape[axis]}) - node.call("max", {first, 0});
        };
        const Term sum = node.builder.reduce("sum", {o.height(), o.width()}, [&](const Terms& k) {
          const Term y = top + k[0];
          const Term x = left + k[1];
          return node.builder.select(y >= 0 && y < shape[1] && x >= 0 && x < shape[2],
                                     node.cast(i32, node[0](i[0], y, x, i[3])), 0);
        });
        const Term count = node.cast(i32, inside(top, o.height(), 1) * inside(left, o.width(), 2));
        return node.call("sign", {sum}) * ((node.call("abs", {sum}) + count / 2) / count);
      });
  return pooled(node, means, o);
}

Term reduced(const Node& node, const char* name, const Term& x) {
  Ints axes = node.ints(1);
  for (int64_t& axis : axes) axis = position_of(axis, x.rank());
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return node.call("reshape", {node.call(name, {x}, {{"axis", axes}}), node.output().shape});
}

Term mean(const Node& node) {
  if (!node.input(0).is_quantized()) return reduced(node, "mean", node[0]);
  const Term sums = reduced(node, "sum", node.centred(0));
  const int64_t count = known_size(node[0]).value_or(0) / std::max<int64_t>(known_size(sums).value_or(0), 1);
  if (count == 0) refuse("it is the mean of nothing");
  // The division goes into the factor, which keeps as many of its bits as it can.
  Factor factor(double{node.input(0).scale()} / node.output().scale());
  const int bits =
      std::min({static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1, 32, 31 + factor.shift});
  factor.multiplier = static_cast<int32_t>((int64_t{factor.multiplier} << bits) / count);
  factor.shift -= bits;
  return node.requantized(sums, {factor});
}

Term batch_product(const Node& node) {
  const auto& o = node.options(&Operator::options_as_BatchProduct);
  const auto times = [&](const Term& a, const Term& b) {
    return node.call("matmul", {a, b, o.transpose_left(), o.transpose_right()});
  };
  if (!node.input(0).is_quantized()) return times(node[0], node.real(1));
  const DType type = node.input(0).type == i16 ? i64 : i32;
  const Term left = node.cast(type, node.centred(0));
  const Factor factor(double{node.input(0).scale() * node.input(1).scale()} / node.output().scale());
  return node.requantized(times(left, node.cast(type, node.centred(1))), {factor});
}

Term total(const Node& node) {
  if (!node.input(0).is_quantized()) return reduced(node, "sum", node[0]);
  const Factor factor(double{node.input(0).scale()} / node.output().scale());
  return node.requantized(reduced(node, "sum", node.centred(0)), {factor});
}

Term running_total(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Running);
  return node.call("cumsum", {node[0], node.ints(1).at(0), o.exclusive(), o.reverse()});
}

Term root_mean_square_pool(const Node& node) {
  const auto& o = node.options(&Operator::options_as_Pool);
  return pooled(node, node.call("sqrt", {node.call("avg_pool2d", {node[0] * node[0]}, window_of(o))}), o);
}

}  // namespace

Term dense_sums(const Node& node, const Tensor& x, const Tensor& weights, const Term& bias) {
  const DType type = x.type == i16 && bias.is_none() ? i64 : sum_type(x, bias);
  const Term sums =
      node.call("matmul", {node.cast(type, x.term) - x.zero(), signed_weights(node, weights, type), false, true});
  return bias.is_none() ? sums : sums + bias;
}

std::vector<Factor> dense_factors(const Tensor& x, const Tensor& weights, float scale) {
  // With one scale for the weights, the first product is rounded to `f32`.
  return weights.scales.size() == 1 ? std::vector{Factor(double{x.scale() * weights.scale()} / scale)}
                                    : factors_of(x, weights, scale);
}

Mappers layer_mappers() {
  return {
      {"CONV_2D", [](const Node& n) { return conv(n, n.options(&Operator::options_as_Conv), {0, 3, 1, 2}); }, Computed},
      {"DEPTHWISE_CONV_2D",
       [](const Node& n) { return conv(n, n.options(&Operator::options_as_Depthwise), {3, 0, 1, 2}); }, Computed},
      {"TRANSPOSE_CONV", transposed_conv, Computed},
      {"FULLY_CONNECTED", dense, Computed},
      {"BATCH_MATMUL", batch_product, Computed},
      {"MAX_POOL_2D", max_pool, Moved},
      {"AVERAGE_POOL_2D", average_pool, Moved},
      {"L2_POOL_2D", root_mean_square_pool},
      {"MEAN", mean, Computed},
      {"SUM", total, Computed},
      {"CUMSUM", running_total},
      {"REDUCE_ALL", [](const Node& n) { return reduced(n, "all", n[0]); }},
      {"REDUCE_MAX", [](const Node& n) { return reduced(n, "max", n[0]); }, Moved},
      {"REDUCE_MIN", [](const Node& n) { return reduced(n, "min", n[0]); }, Moved},
  };
}

}  // namespace tdsl::tflite
