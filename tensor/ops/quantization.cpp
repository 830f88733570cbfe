// Affine quantisation: a real number is `(q - zero) * scale`.
#include "tensor/arith/simplify.h"
#include "tensor/ops/contraction.h"
#include "tensor/ops/fixed_point.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// A scale or zero point of `x`: one for all of it, one for each place on an axis, or one for each block along it.
class Granular {
 public:
  Granular(Value parameter, Value x, int64_t along, int64_t block, std::string_view what)
      : parameter_(parameter), block_(block) {
    if (block < 0) fail("the block size is negative");
    if (parameter.is_none()) {
      parameter_ = 0;
    } else if (product(parameter.shape()).as_int() == 1) {
      parameter_ = sole(parameter, what);
    } else {
      axis_ = position_of(along, x.rank());
      const Value extent = x.extent(axis_);
      parameter_ = expect_shape(
          parameter, block == 0 ? Values(1, extent) : replaced(x.shape(), axis_, ceil_div(extent, block)), what);
    }
  }

  Value at(const Values& i) const {
    if (parameter_.rank() == 0) return parameter_;
    return block_ == 0 ? parameter_(i[axis_]) : parameter_.at(replaced(i, axis_, i[axis_] / block_));
  }

 private:
  Value parameter_;
  int64_t block_;
  int axis_ = 0;
};

/// Rounds, adds the zero point and saturates. NaN gives the zero point.
Value to_grid(Value steps, Value zero, DType type) {
  if (!is_integer(type)) fail("cannot quantise to {}", name_of(type));
  return cast(type, select(isnan(steps), 0, round(steps)) + cast(steps.dtype(), zero));
}

DType type_for(Value type, Value zero) {
  if (!type.is_none()) return argument<DType>({"dtype", type});
  return zero.is_none() || zero.is_untyped() ? u8 : zero.dtype();
}

Value quantize(Numeric x, Real scale, Numeric zero, int64_t along, int64_t block, Value type) {
  const Granular scales(scale, x, along, block, "the scale");
  const Granular zeros(zero, x, along, block, "the zero point");
  return tabulate(x.shape(), [&](const Values& i) {
    return to_grid(widened(cast(scale.dtype(), read(x, i)) / scales.at(i)), zeros.at(i), type_for(type, zero));
  });
}

Value dequantize(Numeric x, Real scale, Numeric zero, int64_t along, int64_t block) {
  if (!is_integer(x.dtype())) fail("needs integers, not {}", x.describe());
  const Granular scales(scale, x, along, block, "the scale");
  const Granular zeros(zero, x, along, block, "the zero point");
  const DType exact = size_of(x.dtype()) <= 2 || zero.is_none() ? i32 : i64;
  return tabulate(x.shape(), [&](const Values& i) {
    const Value step = widened(scales.at(i));
    const Value steps = zero.is_none() ? read(x, i) : cast(exact, read(x, i)) - cast(exact, zeros.at(i));
    return narrowed(cast(step.dtype(), steps) * step, scale);
  });
}

Value requantize(Numeric sums, Real scale, Numeric zero, Value type) {
  const Value scales = broadcastable(scale, sums.shape(), "the scale");
  const Value zeros = broadcastable(zero, sums.shape(), "the zero point");
  return tabulate(sums.shape(), [&](const Values& i) {
    const Value factor = widened(read_broadcast(scales, i));
    return to_grid(cast(factor.dtype(), read(sums, i)) * factor, read_broadcast(zeros, i), type_for(type, zero));
  });
}

Value coarse(Real x) {
  if (x.rank() == 0) return x;
  const ir::Tensor source = to_tensor(x);
  const ir::Exprs axes = ir::axes_over(source->shape);
  const ir::Compute copy{.axes = axes, .elements = {ir::simplify(ir::read(source, axes))}, .is_coarse = true};
  return wrap(ir::make_operation(copy, {{source->dtype, source->shape}})->results[0]);
}

Value dynamic_quantize(Real x) {
  const Value low = min(min(x), 0);
  const Value range = max(max(x), 0) - low;
  const Value scale = compute({}, select(range == 0, 1, range / 255));
  const Value zero = compute({}, cast(u8, round(-low / scale)));
  return tuple({tdsl::quantize(x, scale, zero), scale, zero});
}

/// `x - zero` as `i16`. A vector of zero points runs along `along`; more axes broadcast.
Value centred(std::string_view label, Value x, Value zero, int along) {
  if (x.dtype() != i8 && x.dtype() != u8) fail("needs i8 or u8 operands, not {}", x.describe());
  expect_rank_from(x, 1, "each operand");
  zero = meet(zero, x.dtype());
  const int a = position_of(std::max(along, -x.rank()), x.rank());
  const bool is_vector = zero.rank() == 1;
  zero = broadcastable(zero, is_vector ? Values(1, x.extent(a)) : x.shape(), "the zero point");
  return local(label, tabulate(x.shape(), [&](const Values& i) {
                 return cast(i16, x.at(i)) - cast(i16, is_vector ? read_channel(zero, i[a]) : read_broadcast(zero, i));
               }));
}

Value integer_matmul(Numeric a, Numeric b, Numeric a_zero, Numeric b_zero) {
  const Value left = centred("a", a, a_zero, -2);
  return matrix_product(left, centred("b", b, b_zero, -1), false, false, i32);
}

Value integer_conv(Numeric x, Numeric w, Numeric x_zero, Numeric w_zero, const Ints& stride, Value pad,
                   const Ints& dilation, int64_t groups, std::string_view layout_name, std::string_view padding,
                   Numeric bias) {
  const Layout layout(layout_name, x);
  const Value image = centred("x", x, x_zero, layout.channel_axis());
  const Value filters = centred("w", w, w_zero, 0);
  return add_bias(convolve(image, filters, {stride, pad, dilation, padding}, groups, layout, i32), bias, layout);
}

}  // namespace

Operators quantization_operators() {
  return {
      {"quantize(x, scale, zero?; axis=1, block=0, dtype?)",
       "`round(x / scale) + zero`, saturated to the zero point's type, by default `u8`. Vectors run along `axis`; with "
       "a `block` size they have the rank of `x`, and one entry serves that many places.",
       quantize},
      {"dequantize(x, scale, zero?; axis=1, block=0)", "`(x - zero) * scale`, in the scale's type.", dequantize},
      {"requantize(x, scale, zero=0; dtype?)", "`round(x * scale) + zero`, saturated; both broadcast to `x`.",
       requantize},
      {"coarse(x)",
       "`x` itself. A product with narrow weights may round it to 8 bits, by blocks of 32 or as `bf16`, unless the "
       "build is `--strict`.",
       coarse},
      {"dynamic_quantize(x)", "`(q, scale, zero)` in `u8`, over the range of `x` and 0.", dynamic_quantize},
      {"integer_matmul(a, b, a_zero=0, b_zero=0)",
       "`(a - a_zero) @ (b - b_zero)` of 8-bit operands, exactly, as `i32`. Vectors of zero points go by the rows of "
       "`a` and the columns of `b`.",
       integer_matmul},
      {"integer_conv(x, w, x_zero=0, w_zero=0; stride=1, pad=0, dilation=1, groups=1, layout=NCHW|NHWC|HWCN|NWCN, "
       "padding=explicit|same_upper|same_lower, bias?)",
       "Likewise `conv`. The margins stand for real zeros, and the bias is `i32`.", integer_conv},
      {"rescale(x, multiplier, shift; zero=0, low?, high?)",
       "`x * multiplier * 2^(shift - 31) + zero` as `i32`, kept from `low` to `high`, to the bit as TFLite Micro has "
       "it, like the operators named `fixed`. An `i32` is rounded twice; an `i64` once, after the multiplier is "
       "rounded to 16 bits.",
       rescale},
      {"fixed_sigmoid(x; form=series|table)",
       "The sigmoid of `i32`. `series` goes from fractions of 2^27 to those of 2^31, and `table` from fractions of "
       "12,288 to those of 2^15, as `i16`.",
       fixed_sigmoid},
      {"fixed_tanh(x; form=series|table)", "`tanh`, in the forms of `fixed_sigmoid`.", fixed_tanh},
      {"fixed_softmax(x; multiplier, shift, dtype=i8)",
       "The softmax of `i8` along its last axis, over the whole range of `i8` or `i16`. A step of `x` counts "
       "`multiplier * 2^(shift - 57)`.",
       fixed_softmax},
      {"fixed_log_softmax(x; multiplier, shift)", "Its logarithm, as `i8` in steps of 1/16, with 127 for 0.",
       fixed_log_softmax},
      {"fixed_divide(a, b; multiplier, shift)",
       "`a / b * multiplier * 2^(shift - 31)`, for `i32` of under 2^17 in size. The result is kept within 2^30, which "
       "is "
       "what a division by 0 gives.",
       fixed_divide},
  };
}

}  // namespace tdsl::ops
