// The operators, as functions. Generated from the registry: build the target `update_operators` to renew it.
//
// Operands go by position and options by name: `conv2d(x, w, {.stride = {2, 2}, .layout = "NHWC"})`.
#pragma once

#include "tdsl/registry.h"

// clang-format off
namespace tdsl {

/// The language's `inf`, `nan` and `pi`.
inline constexpr double kInf = __builtin_huge_val();
inline constexpr double kNan = __builtin_nan("");
inline constexpr double kPi = 3.141592653589793;  // NOLINT(modernize-use-std-numbers): the header stays light.

/// Comes first among options that could otherwise be mistaken for an operand in braces.
struct ByName {};

/// The absolute value.
inline Value abs(Value x) { return call_in_order("abs", {x}); }

/// The inverse cosine.
inline Value acos(Value x) { return call_in_order("acos", {x}); }

/// The inverse hyperbolic cosine.
inline Value acosh(Value x) { return call_in_order("acosh", {x}); }

struct AdaptiveAvgPoolOptions {
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
};
/// Means over a grid of `size` cells. Cell `i` spans `floor(i * in / out)` to `ceil((i + 1) * in / out)`.
inline Value adaptive_avg_pool(Value x, Value size, const AdaptiveAvgPoolOptions& options = {}) {
  return call_in_order("adaptive_avg_pool", {x, size, options.layout});
}

struct AdaptiveMaxPoolOptions {
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
};
/// The greatest element of each such cell.
inline Value adaptive_max_pool(Value x, Value size, const AdaptiveMaxPoolOptions& options = {}) {
  return call_in_order("adaptive_max_pool", {x, size, options.layout});
}

struct AffineGridOptions {
  Value align_corners = none;  ///< false
};
/// The grid with the spatial extents `size`, under each of a batch of affine maps.
inline Value affine_grid(Value theta, Value size, const AffineGridOptions& options = {}) {
  return call_in_order("affine_grid", {theta, size, options.align_corners});
}

struct AllOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// Whether every element is true.
inline Value all(Value x, const AllOptions& options = {}) {
  return call_in_order("all", {x, options.axis, options.keepdims});
}

struct AnyOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// Whether any element is true.
inline Value any(Value x, const AnyOptions& options = {}) {
  return call_in_order("any", {x, options.axis, options.keepdims});
}

/// `start`, `start + step` and so on, short of `stop`. `arange(n)` counts from 0.
inline Value arange(Value start) { return call_in_order("arange", {start, none, none}); }
inline Value arange(Value start, Value stop) { return call_in_order("arange", {start, stop, none}); }
inline Value arange(Value start, Value stop, Value step) { return call_in_order("arange", {start, stop, step}); }

/// NumPy's other name for `acos`.
inline Value arccos(Value x) { return call_in_order("arccos", {x}); }

/// NumPy's other name for `acosh`.
inline Value arccosh(Value x) { return call_in_order("arccosh", {x}); }

/// NumPy's other name for `asin`.
inline Value arcsin(Value x) { return call_in_order("arcsin", {x}); }

/// NumPy's other name for `asinh`.
inline Value arcsinh(Value x) { return call_in_order("arcsinh", {x}); }

/// NumPy's other name for `atan`.
inline Value arctan(Value x) { return call_in_order("arctan", {x}); }

/// NumPy's other name for `atan2`.
inline Value arctan2(Value y, Value x) { return call_in_order("arctan2", {y, x}); }

/// NumPy's other name for `atanh`.
inline Value arctanh(Value x) { return call_in_order("arctanh", {x}); }

struct ArgmaxOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
  Value last = none;  ///< false
};
/// The index of the first, or last, greatest element along an axis or in the flattened tensor.
inline Value argmax(Value x, const ArgmaxOptions& options = {}) {
  return call_in_order("argmax", {x, options.axis, options.keepdims, options.last});
}

struct ArgminOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
  Value last = none;  ///< false
};
/// The same for the least.
inline Value argmin(Value x, const ArgminOptions& options = {}) {
  return call_in_order("argmin", {x, options.axis, options.keepdims, options.last});
}

struct ArgsortOptions {
  Value axis = none;  ///< -1
  Value descending = none;  ///< false
};
/// The indices that `sort` takes.
inline Value argsort(Value x, const ArgsortOptions& options = {}) {
  return call_in_order("argsort", {x, options.axis, options.descending});
}

/// The inverse sine.
inline Value asin(Value x) { return call_in_order("asin", {x}); }

/// The inverse hyperbolic sine.
inline Value asinh(Value x) { return call_in_order("asinh", {x}); }

/// The inverse tangent.
inline Value atan(Value x) { return call_in_order("atan", {x}); }

/// The angle of the point (x, y), from -pi to pi.
inline Value atan2(Value y, Value x) { return call_in_order("atan2", {y, x}); }

/// The inverse hyperbolic tangent.
inline Value atanh(Value x) { return call_in_order("atanh", {x}); }

struct AttentionOptions {
  Value mask = none;
  Value scale = none;
  Value causal = none;  ///< false
  Value past = none;  ///< 0
  Value lengths = none;
  Value cap = none;  ///< 0
  Value behind = none;
  Value ahead = none;
};
/// `softmax(attention_scores(q, k)) @ v`, over `[batch, heads, length, width]`. Keys and values may have fewer heads,
/// each serving a run of the queries'. A query that may see no key gives zeros. Values past `lengths`, before the first
/// query's window, or if `causal` past the last query, are not used.
inline Value attention(Value q, Value k, Value v, const AttentionOptions& options = {}) {
  return call_in_order("attention", {q, k, v, options.mask, options.scale, options.causal, options.past,
      options.lengths, options.cap, options.behind, options.ahead});
}

struct AttentionScoresOptions {
  Value mask = none;
  Value scale = none;
  Value causal = none;  ///< false
  Value past = none;  ///< 0
  Value lengths = none;
  Value cap = none;  ///< 0
  Value behind = none;
  Value ahead = none;
};
/// `q @ transpose(k) * scale`, by default over the root of the width. A positive `cap` makes that `cap * tanh(score /
/// cap)`, and then a float mask is added. Query `i` stands at key `i + past`, where `past` may go by batch member. A
/// score is `-inf` where a `bool` mask is false, past its batch member's `lengths`, if `causal` after the query, and
/// over `behind` keys before it or `ahead` after.
inline Value attention_scores(Value q, Value k, const AttentionScoresOptions& options = {}) {
  return call_in_order("attention_scores", {q, k, options.mask, options.scale, options.causal, options.past,
      options.lengths, options.cap, options.behind, options.ahead});
}

struct AvgPoolOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value ceil_mode = none;  ///< false
  Value count_pad = none;  ///< false
};
/// The mean of each window. With `count_pad` the margins count as zeros; an overhang never does.
inline Value avg_pool(Value x, const AvgPoolOptions& options = {}) {
  return call_in_order("avg_pool", {x, options.kernel, options.stride, options.pad, options.dilation, options.layout,
      options.padding, options.ceil_mode, options.count_pad});
}

struct AvgPool2dOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value ceil_mode = none;  ///< false
  Value count_pad = none;  ///< false
};
/// `avg_pool` over two axes.
inline Value avg_pool2d(Value x, const AvgPool2dOptions& options = {}) {
  return call_in_order("avg_pool2d", {x, options.kernel, options.stride, options.pad, options.dilation, options.layout,
      options.padding, options.ceil_mode, options.count_pad});
}

struct BatchNormOptions {
  Value eps = none;  ///< 1e-5
  Value axis = none;  ///< 1
};
/// `(x - mean) / sqrt(variance + eps) * gain + bias` for each channel, as one scale and one shift.
inline Value batch_norm(Value x, Value gain, Value bias, Value mean, Value variance,
    const BatchNormOptions& options = {}) {
  return call_in_order("batch_norm", {x, gain, bias, mean, variance, options.eps, options.axis});
}

/// The same bits as another type of the same size.
inline Value bitcast(Value x, Value dtype) { return call_in_order("bitcast", {x, dtype}); }

/// Repeats `x` along new axes and those of extent 1.
inline Value broadcast_to(Value x, Value shape) { return call_in_order("broadcast_to", {x, shape}); }

/// The cube root.
inline Value cbrt(Value x) { return call_in_order("cbrt", {x}); }

/// Rounds up.
inline Value ceil(Value x) { return call_in_order("ceil", {x}); }

struct CeluOptions {
  Value alpha = none;  ///< 1
};
/// `alpha * expm1(x / alpha)` below zero.
inline Value celu(Value x, const CeluOptions& options = {}) { return call_in_order("celu", {x, options.alpha}); }

struct CenterCropPadOptions {
  Value axes = none;
};
/// Crops, or pads with zeros, about the centre.
inline Value center_crop_pad(Value x, Value shape, const CenterCropPadOptions& options = {}) {
  return call_in_order("center_crop_pad", {x, shape, options.axes});
}

/// `min(max(x, low), high)`.
inline Value clamp(Value x) { return call_in_order("clamp", {x, none, none}); }
inline Value clamp(Value x, Value low) { return call_in_order("clamp", {x, low, none}); }
inline Value clamp(Value x, Value low, Value high) { return call_in_order("clamp", {x, low, high}); }

/// NumPy's name for `clamp`.
inline Value clip(Value x) { return call_in_order("clip", {x, none, none}); }
inline Value clip(Value x, Value low) { return call_in_order("clip", {x, low, none}); }
inline Value clip(Value x, Value low, Value high) { return call_in_order("clip", {x, low, high}); }

/// `x` itself. A product with narrow weights may round it to 8 bits, by blocks of 32 or as `bf16`, unless the build is
/// `--strict`.
inline Value coarse(Value x) { return call_in_order("coarse", {x}); }

struct Col2imOptions {
  Value stride = none;  ///< 1
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
};
/// Adds the blocks in `[N, C * kernel cells, blocks]` into images with the spatial extents `image`.
inline Value col2im(Value x, Value image, Value kernel, const Col2imOptions& options = {}) {
  return call_in_order("col2im", {x, image, kernel, options.stride, options.pad, options.dilation});
}

struct CompressOptions {
  Value axis = none;
};
/// The slices along an axis, or the elements, where a vector is true.
inline Value compress(Value condition, Value x, const CompressOptions& options = {}) {
  return call_in_order("compress", {condition, x, options.axis});
}

struct ConcatOptions {
  Value axis = none;  ///< 0
};
/// Joins a list of tensors along an axis.
inline Value concat(Value tensors, const ConcatOptions& options = {}) {
  return call_in_order("concat", {tensors, options.axis});
}

struct ConvOptions {
  Value stride = none;  ///< 1
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value groups = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value bias = none;
};
/// A correlation over any number of spatial axes, with weights `[out, in / groups, kernel...]`. `pad` gives each axis
/// one margin, or lists the leading margins and then the trailing ones. The `same` paddings make the output the input
/// over the stride, rounded up. Its loops are `n`, `c`, `y`, `x` and `ci`, `ky`, `kx`; with a bias they belong to the
/// inner tensor `conv`.
inline Value conv(Value x, Value w, const ConvOptions& options = {}) {
  return call_in_order("conv", {x, w, options.stride, options.pad, options.dilation, options.groups, options.layout,
      options.padding, options.bias});
}

struct Conv2dOptions {
  Value stride = none;  ///< 1
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value groups = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value bias = none;
};
/// `conv` over two axes. Four pads are top, left, bottom, right.
inline Value conv2d(Value x, Value w, const Conv2dOptions& options = {}) {
  return call_in_order("conv2d", {x, w, options.stride, options.pad, options.dilation, options.groups, options.layout,
      options.padding, options.bias});
}

struct ConvTransposeOptions {
  Value stride = none;  ///< 1
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value groups = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value output_pad = none;  ///< 0
  Value size = none;
  Value bias = none;
};
/// The transpose of `conv`, with weights `[in, out / groups, kernel...]`. `output_pad` lengthens the result; a `size`
/// sets its spatial extents, and the margins follow.
inline Value conv_transpose(Value x, Value w, const ConvTransposeOptions& options = {}) {
  return call_in_order("conv_transpose", {x, w, options.stride, options.pad, options.dilation, options.groups,
      options.layout, options.padding, options.output_pad, options.size, options.bias});
}

/// The magnitude of `x` with the sign of `y`.
inline Value copysign(Value x, Value y) { return call_in_order("copysign", {x, y}); }

/// The cosine.
inline Value cos(Value x) { return call_in_order("cos", {x}); }

/// The hyperbolic cosine.
inline Value cosh(Value x) { return call_in_order("cosh", {x}); }

struct CosineWindowOptions {
  Value kind = none;  ///< hann | hamming | blackman
  Value periodic = none;  ///< true
  Value dtype = none;  ///< f32
};
/// A window function.
inline Value cosine_window(Value size, const CosineWindowOptions& options = {}) {
  return call_in_order("cosine_window", {size, options.kind, options.periodic, options.dtype});
}

struct CumprodOptions {
  Value axis = none;
  Value exclusive = none;  ///< false
  Value reverse = none;  ///< false
};
/// Running products.
inline Value cumprod(Value x, const CumprodOptions& options = {}) {
  return call_in_order("cumprod", {x, options.axis, options.exclusive, options.reverse});
}

struct CumsumOptions {
  Value axis = none;
  Value exclusive = none;  ///< false
  Value reverse = none;  ///< false
};
/// Running sums along an axis or over the flattened tensor. An exclusive one stops before each element.
inline Value cumsum(Value x, const CumsumOptions& options = {}) {
  return call_in_order("cumsum", {x, options.axis, options.exclusive, options.reverse});
}

struct DecodeFloatOptions {
  Value format = none;  ///< e4m3fn | e4m3fnuz | e5m2 | e5m2fnuz | e2m1 | e8m0
};
/// The `f32` that such bits stand for.
inline Value decode_float(Value x, const DecodeFloatOptions& options = {}) {
  return call_in_order("decode_float", {x, options.format});
}

struct DeformConvOptions {
  ByName by_name = {};
  Value stride = none;  ///< 1
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value groups = none;  ///< 1
  Value offset_groups = none;  ///< 1
  Value bias = none;
};
/// A convolution of NCHW images whose taps are moved by `offsets` and scaled by `mask`.
inline Value deform_conv(Value x, Value w, Value offsets, const DeformConvOptions& options = {}) {
  return call_in_order("deform_conv", {x, w, offsets, none, options.stride, options.pad, options.dilation,
      options.groups, options.offset_groups, options.bias});
}
inline Value deform_conv(Value x, Value w, Value offsets, Value mask, const DeformConvOptions& options) {
  return call_in_order("deform_conv", {x, w, offsets, mask, options.stride, options.pad, options.dilation,
      options.groups, options.offset_groups, options.bias});
}
template <class = ByName>
inline Value deform_conv(Value x, Value w, Value offsets, Value mask) {
  return call_in_order("deform_conv", {x, w, offsets, mask, none, none, none, none, none, none});
}

/// Radians as degrees.
inline Value degrees(Value x) { return call_in_order("degrees", {x}); }

struct DepthToSpaceOptions {
  Value order = none;  ///< DCR | CRD
};
/// Moves channels of an NCHW image into square blocks of pixels. `CRD` is a pixel shuffle.
inline Value depth_to_space(Value x, Value block, const DepthToSpaceOptions& options = {}) {
  return call_in_order("depth_to_space", {x, block, options.order});
}

struct DequantizeOptions {
  ByName by_name = {};
  Value axis = none;  ///< 1
  Value block = none;  ///< 0
};
/// `(x - zero) * scale`, in the scale's type.
inline Value dequantize(Value x, Value scale, const DequantizeOptions& options = {}) {
  return call_in_order("dequantize", {x, scale, none, options.axis, options.block});
}
inline Value dequantize(Value x, Value scale, Value zero, const DequantizeOptions& options) {
  return call_in_order("dequantize", {x, scale, zero, options.axis, options.block});
}
template <class = ByName>
inline Value dequantize(Value x, Value scale, Value zero) {
  return call_in_order("dequantize", {x, scale, zero, none, none});
}

struct DequantizeBlocksOptions {
  Value format = none;  ///< q4_0 | q4_1 | q5_0 | q5_1 | q8_0 | q8_1 | q1_0 | q2_0 | q2_k | q3_k | q4_k | q5_k | q6_k | q8_k | iq4_nl | iq4_xs | tq1_0 | tq2_0 | mxfp4 | nvfp4
};
/// The `f32` tensor that a vector of bytes holds in one of GGUF's formats. Its last axis is whole blocks.
inline Value dequantize_blocks(Value x, Value shape, const DequantizeBlocksOptions& options = {}) {
  return call_in_order("dequantize_blocks", {x, shape, options.format});
}

/// The determinant of each matrix in the last two axes.
inline Value det(Value x) { return call_in_order("det", {x}); }

struct DftOptions {
  Value axis = none;  ///< -2
  Value length = none;
  Value inverse = none;  ///< false
  Value onesided = none;  ///< false
};
/// The discrete Fourier transform, in O(n log n) for any length, worked in `f64`. The last axis holds a real part, or
/// that and an imaginary one. `onesided` gives the lower half of the spectrum; with `inverse` it takes that half, and
/// gives a real signal.
inline Value dft(Value x, const DftOptions& options = {}) {
  return call_in_order("dft", {x, options.axis, options.length, options.inverse, options.onesided});
}

/// `(q, scale, zero)` in `u8`, over the range of `x` and 0.
inline Value dynamic_quantize(Value x) { return call_in_order("dynamic_quantize", {x}); }

/// An Einstein sum of a list: `einsum("bij,bjk->bik", [a, b])`.
inline Value einsum(Value equation, Value operands) { return call_in_order("einsum", {equation, operands}); }

struct EluOptions {
  Value alpha = none;  ///< 1
};
/// `alpha * expm1(x)` below zero.
inline Value elu(Value x, const EluOptions& options = {}) { return call_in_order("elu", {x, options.alpha}); }

struct EncodeFloatOptions {
  Value format = none;  ///< e4m3fn | e4m3fnuz | e5m2 | e5m2fnuz | e2m1 | e8m0
  Value saturate = none;  ///< true
  Value rounding = none;  ///< nearest | up | down
};
/// The bits, as `u8`, of a float of 8 or 4 bits. `up` rounds away from zero. Too large a number becomes the largest if
/// `saturate`, else infinity or NaN.
inline Value encode_float(Value x, const EncodeFloatOptions& options = {}) {
  return call_in_order("encode_float", {x, options.format, options.saturate, options.rounding});
}

/// The error function.
inline Value erf(Value x) { return call_in_order("erf", {x}); }

/// The exponential.
inline Value exp(Value x) { return call_in_order("exp", {x}); }

/// 2 to the power `x`.
inline Value exp2(Value x) { return call_in_order("exp2", {x}); }

/// Broadcasts `x` and `shape` against each other, by their extents at run time.
inline Value expand(Value x, Value shape) { return call_in_order("expand", {x, shape}); }

/// `exp(x) - 1`, accurate near 0.
inline Value expm1(Value x) { return call_in_order("expm1", {x}); }

struct EyeOptions {
  ByName by_name = {};
  Value diagonal = none;  ///< 0
  Value dtype = none;  ///< f32
};
/// Ones on a diagonal; a positive one lies above the main one.
inline Value eye(Value rows, const EyeOptions& options = {}) {
  return call_in_order("eye", {rows, none, options.diagonal, options.dtype});
}
inline Value eye(Value rows, Value columns, const EyeOptions& options) {
  return call_in_order("eye", {rows, columns, options.diagonal, options.dtype});
}
template <class = ByName>
inline Value eye(Value rows, Value columns) { return call_in_order("eye", {rows, columns, none, none}); }

struct FixedDivideOptions {
  Value multiplier = none;  ///< Required.
  Value shift = none;  ///< Required.
};
/// `a / b * multiplier * 2^(shift - 31)`, for `i32` of under 2^17 in size. The result is kept within 2^30, which is
/// what a division by 0 gives.
inline Value fixed_divide(Value a, Value b, const FixedDivideOptions& options = {}) {
  return call_in_order("fixed_divide", {a, b, options.multiplier, options.shift});
}

struct FixedLogSoftmaxOptions {
  Value multiplier = none;  ///< Required.
  Value shift = none;  ///< Required.
};
/// Its logarithm, as `i8` in steps of 1/16, with 127 for 0.
inline Value fixed_log_softmax(Value x, const FixedLogSoftmaxOptions& options = {}) {
  return call_in_order("fixed_log_softmax", {x, options.multiplier, options.shift});
}

struct FixedSigmoidOptions {
  Value form = none;  ///< series | table
};
/// The sigmoid of `i32`. `series` goes from fractions of 2^27 to those of 2^31, and `table` from fractions of 12,288 to
/// those of 2^15, as `i16`.
inline Value fixed_sigmoid(Value x, const FixedSigmoidOptions& options = {}) {
  return call_in_order("fixed_sigmoid", {x, options.form});
}

struct FixedSoftmaxOptions {
  Value multiplier = none;  ///< Required.
  Value shift = none;  ///< Required.
  Value dtype = none;  ///< i8
};
/// The softmax of `i8` along its last axis, over the whole range of `i8` or `i16`. A step of `x` counts `multiplier *
/// 2^(shift - 57)`.
inline Value fixed_softmax(Value x, const FixedSoftmaxOptions& options = {}) {
  return call_in_order("fixed_softmax", {x, options.multiplier, options.shift, options.dtype});
}

struct FixedTanhOptions {
  Value form = none;  ///< series | table
};
/// `tanh`, in the forms of `fixed_sigmoid`.
inline Value fixed_tanh(Value x, const FixedTanhOptions& options = {}) {
  return call_in_order("fixed_tanh", {x, options.form});
}

/// The positions in the flattened tensor of what is not zero. The data decides its length.
inline Value flatnonzero(Value x) { return call_in_order("flatnonzero", {x}); }

struct FlattenOptions {
  Value start = none;  ///< 0
  Value end = none;  ///< -1
};
/// Merges the axes from `start` to `end`, both included.
inline Value flatten(Value x, const FlattenOptions& options = {}) {
  return call_in_order("flatten", {x, options.start, options.end});
}

/// Reverses one axis or a list; by default all.
inline Value flip(Value x) { return call_in_order("flip", {x, none}); }
inline Value flip(Value x, Value axis) { return call_in_order("flip", {x, axis}); }

/// Rounds down.
inline Value floor(Value x) { return call_in_order("floor", {x}); }

/// The exact quotient rounded down, so `floor_divide(1, 0.1)` is 9.
inline Value floor_divide(Value x, Value y) { return call_in_order("floor_divide", {x, y}); }

/// The greater; NaN loses.
inline Value fmax(Value x, Value y) { return call_in_order("fmax", {x, y}); }

/// The lesser; NaN loses.
inline Value fmin(Value x, Value y) { return call_in_order("fmin", {x, y}); }

/// The remainder with the sign of `x`, as in C.
inline Value fmod(Value x, Value y) { return call_in_order("fmod", {x, y}); }

struct FullOptions {
  Value dtype = none;
};
/// A tensor with one value everywhere.
inline Value full(Value shape, Value value, const FullOptions& options = {}) {
  return call_in_order("full", {shape, value, options.dtype});
}

struct GatherNdOptions {
  Value batch_axes = none;  ///< 0
};
/// The slices at the index tuples along the last axis of `indices`.
inline Value gather_nd(Value x, Value indices, const GatherNdOptions& options = {}) {
  return call_in_order("gather_nd", {x, indices, options.batch_axes});
}

struct GeluOptions {
  Value form = none;  ///< erf | tanh
};
/// The Gaussian error linear unit, exact or in its `tanh` approximation.
inline Value gelu(Value x, const GeluOptions& options = {}) { return call_in_order("gelu", {x, options.form}); }

struct GridSampleOptions {
  Value mode = none;  ///< linear | nearest | cubic
  Value outside = none;  ///< zeros | border | reflection
  Value align_corners = none;  ///< false
};
/// Samples `[N, C, spatial...]` at the points in `[N, out..., axes]`, which run from -1 to 1, last axis first.
inline Value grid_sample(Value x, Value grid, const GridSampleOptions& options = {}) {
  return call_in_order("grid_sample", {x, grid, options.mode, options.outside, options.align_corners});
}

struct GroupNormOptions {
  ByName by_name = {};
  Value eps = none;  ///< 1e-5
};
/// `layer_norm` of each group of channels, which are axis 1, with a gain and a bias for each channel.
inline Value group_norm(Value x, Value groups, const GroupNormOptions& options = {}) {
  return call_in_order("group_norm", {x, groups, none, none, options.eps});
}
inline Value group_norm(Value x, Value groups, Value gain, const GroupNormOptions& options) {
  return call_in_order("group_norm", {x, groups, gain, none, options.eps});
}
template <class = ByName>
inline Value group_norm(Value x, Value groups, Value gain) {
  return call_in_order("group_norm", {x, groups, gain, none, none});
}
inline Value group_norm(Value x, Value groups, Value gain, Value bias, const GroupNormOptions& options) {
  return call_in_order("group_norm", {x, groups, gain, bias, options.eps});
}
template <class = ByName>
inline Value group_norm(Value x, Value groups, Value gain, Value bias) {
  return call_in_order("group_norm", {x, groups, gain, bias, none});
}

struct GruOptions {
  Value bias = none;
  Value h0 = none;
  Value lengths = none;
  Value direction = none;  ///< forward | reverse | bidirectional
  Value activations = none;
  Value clip = none;
  Value gates = none;  ///< zrh | rzh
  Value reset_after = none;  ///< false
};
/// Likewise with three gates, whose weights are stacked in the order `gates`. With `reset_after` the reset gate scales
/// the recurrent product, not the state.
inline Value gru(Value x, Value w, Value r, const GruOptions& options = {}) {
  return call_in_order("gru", {x, w, r, options.bias, options.h0, options.lengths, options.direction,
      options.activations, options.clip, options.gates, options.reset_after});
}

struct HardSigmoidOptions {
  Value slope = none;  ///< 0.2
  Value offset = none;  ///< 0.5
};
/// `clamp(slope * x + offset, 0, 1)`.
inline Value hard_sigmoid(Value x, const HardSigmoidOptions& options = {}) {
  return call_in_order("hard_sigmoid", {x, options.slope, options.offset});
}

/// `x * clamp(x / 6 + 0.5, 0, 1)`.
inline Value hard_swish(Value x) { return call_in_order("hard_swish", {x}); }

struct HardmaxOptions {
  Value axis = none;  ///< -1
};
/// 1 at the first greatest element along an axis, and 0 elsewhere.
inline Value hardmax(Value x, const HardmaxOptions& options = {}) {
  return call_in_order("hardmax", {x, options.axis});
}

/// 0 below zero and 1 above.
inline Value heaviside(Value x, Value at_zero) { return call_in_order("heaviside", {x, at_zero}); }

/// `sqrt(x * x + y * y)`, without overflow on the way.
inline Value hypot(Value x, Value y) { return call_in_order("hypot", {x, y}); }

struct InstanceNormOptions {
  ByName by_name = {};
  Value eps = none;  ///< 1e-5
};
/// `group_norm` with one channel in each group.
inline Value instance_norm(Value x, const InstanceNormOptions& options = {}) {
  return call_in_order("instance_norm", {x, none, none, options.eps});
}
inline Value instance_norm(Value x, Value gain, const InstanceNormOptions& options) {
  return call_in_order("instance_norm", {x, gain, none, options.eps});
}
template <class = ByName>
inline Value instance_norm(Value x, Value gain) { return call_in_order("instance_norm", {x, gain, none, none}); }
inline Value instance_norm(Value x, Value gain, Value bias, const InstanceNormOptions& options) {
  return call_in_order("instance_norm", {x, gain, bias, options.eps});
}
template <class = ByName>
inline Value instance_norm(Value x, Value gain, Value bias) {
  return call_in_order("instance_norm", {x, gain, bias, none});
}

struct IntegerConvOptions {
  ByName by_name = {};
  Value stride = none;  ///< 1
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value groups = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value bias = none;
};
/// Likewise `conv`. The margins stand for real zeros, and the bias is `i32`.
inline Value integer_conv(Value x, Value w, const IntegerConvOptions& options = {}) {
  return call_in_order("integer_conv", {x, w, none, none, options.stride, options.pad, options.dilation, options.groups,
      options.layout, options.padding, options.bias});
}
inline Value integer_conv(Value x, Value w, Value x_zero, const IntegerConvOptions& options) {
  return call_in_order("integer_conv", {x, w, x_zero, none, options.stride, options.pad, options.dilation,
      options.groups, options.layout, options.padding, options.bias});
}
template <class = ByName>
inline Value integer_conv(Value x, Value w, Value x_zero) {
  return call_in_order("integer_conv", {x, w, x_zero, none, none, none, none, none, none, none, none});
}
inline Value integer_conv(Value x, Value w, Value x_zero, Value w_zero, const IntegerConvOptions& options) {
  return call_in_order("integer_conv", {x, w, x_zero, w_zero, options.stride, options.pad, options.dilation,
      options.groups, options.layout, options.padding, options.bias});
}
template <class = ByName>
inline Value integer_conv(Value x, Value w, Value x_zero, Value w_zero) {
  return call_in_order("integer_conv", {x, w, x_zero, w_zero, none, none, none, none, none, none, none});
}

/// `(a - a_zero) @ (b - b_zero)` of 8-bit operands, exactly, as `i32`. Vectors of zero points go by the rows of `a` and
/// the columns of `b`.
inline Value integer_matmul(Value a, Value b) { return call_in_order("integer_matmul", {a, b, none, none}); }
inline Value integer_matmul(Value a, Value b, Value a_zero) {
  return call_in_order("integer_matmul", {a, b, a_zero, none});
}
inline Value integer_matmul(Value a, Value b, Value a_zero, Value b_zero) {
  return call_in_order("integer_matmul", {a, b, a_zero, b_zero});
}

/// Whether it is neither infinite nor NaN.
inline Value isfinite(Value x) { return call_in_order("isfinite", {x}); }

/// Whether it is infinite.
inline Value isinf(Value x) { return call_in_order("isinf", {x}); }

/// Whether it is NaN.
inline Value isnan(Value x) { return call_in_order("isnan", {x}); }

struct LayerNormOptions {
  ByName by_name = {};
  Value eps = none;  ///< 1e-5
  Value axis = none;  ///< -1
};
/// Mean 0 and variance 1 over the axes from `axis` on, then `* gain + bias`. Its inner tensors are `sum`, `mean`,
/// `squares` and `scale`.
inline Value layer_norm(Value x, const LayerNormOptions& options = {}) {
  return call_in_order("layer_norm", {x, none, none, options.eps, options.axis});
}
inline Value layer_norm(Value x, Value gain, const LayerNormOptions& options) {
  return call_in_order("layer_norm", {x, gain, none, options.eps, options.axis});
}
template <class = ByName>
inline Value layer_norm(Value x, Value gain) { return call_in_order("layer_norm", {x, gain, none, none, none}); }
inline Value layer_norm(Value x, Value gain, Value bias, const LayerNormOptions& options) {
  return call_in_order("layer_norm", {x, gain, bias, options.eps, options.axis});
}
template <class = ByName>
inline Value layer_norm(Value x, Value gain, Value bias) {
  return call_in_order("layer_norm", {x, gain, bias, none, none});
}

/// `x * slope` below zero. The slope may be a tensor.
inline Value leaky_relu(Value x) { return call_in_order("leaky_relu", {x, none}); }
inline Value leaky_relu(Value x, Value slope) { return call_in_order("leaky_relu", {x, slope}); }

struct LinearAttentionOptions {
  Value state = none;
  Value decay = none;
  Value beta = none;
  Value scale = none;
};
/// Over `[batch, heads, length, width]`. Each step multiplies the rows of a state `[batch, heads, key width, value
/// width]` by `exp(decay)`, adds the outer product of its key and value, and gives `q @ state * scale`. With `beta` the
/// value becomes `beta * (v - k @ state)`, which is the delta rule. Gives the results, the last state, and the state
/// after each step.
inline Value linear_attention(Value q, Value k, Value v, const LinearAttentionOptions& options = {}) {
  return call_in_order("linear_attention", {q, k, v, options.state, options.decay, options.beta, options.scale});
}

/// Evenly spaced numbers, both ends included.
inline Value linspace(Value start, Value stop, Value count) { return call_in_order("linspace", {start, stop, count}); }

struct LocalResponseNormOptions {
  Value alpha = none;  ///< 1e-4
  Value beta = none;  ///< 0.75
  Value bias = none;  ///< 1
};
/// `x / pow(bias + alpha * m, beta)`, where `m` is the mean square of `size` neighbouring channels.
inline Value local_response_norm(Value x, Value size, const LocalResponseNormOptions& options = {}) {
  return call_in_order("local_response_norm", {x, size, options.alpha, options.beta, options.bias});
}

/// The natural logarithm.
inline Value log(Value x) { return call_in_order("log", {x}); }

/// The logarithm to base 10.
inline Value log10(Value x) { return call_in_order("log10", {x}); }

/// `log(1 + x)`, accurate near 0.
inline Value log1p(Value x) { return call_in_order("log1p", {x}); }

/// The logarithm to base 2.
inline Value log2(Value x) { return call_in_order("log2", {x}); }

struct LogSoftmaxOptions {
  Value axis = none;  ///< -1
};
/// The logarithm of `softmax`.
inline Value log_softmax(Value x, const LogSoftmaxOptions& options = {}) {
  return call_in_order("log_softmax", {x, options.axis});
}

/// `log(exp(x) + exp(y))`, without overflow on the way.
inline Value logaddexp(Value x, Value y) { return call_in_order("logaddexp", {x, y}); }

struct LogcumsumexpOptions {
  Value axis = none;
  Value exclusive = none;  ///< false
  Value reverse = none;  ///< false
};
/// `log(cumsum(exp(x)))`, without overflow on the way.
inline Value logcumsumexp(Value x, const LogcumsumexpOptions& options = {}) {
  return call_in_order("logcumsumexp", {x, options.axis, options.exclusive, options.reverse});
}

struct LogsumexpOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// `log(sum(exp(x)))`, without overflow on the way.
inline Value logsumexp(Value x, const LogsumexpOptions& options = {}) {
  return call_in_order("logsumexp", {x, options.axis, options.keepdims});
}

struct LpPoolOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value ceil_mode = none;  ///< false
  Value order = none;  ///< 2
};
/// The vector norm of each window.
inline Value lp_pool(Value x, const LpPoolOptions& options = {}) {
  return call_in_order("lp_pool", {x, options.kernel, options.stride, options.pad, options.dilation, options.layout,
      options.padding, options.ceil_mode, options.order});
}

struct LstmOptions {
  Value bias = none;
  Value h0 = none;
  Value c0 = none;
  Value lengths = none;
  Value direction = none;  ///< forward | reverse | bidirectional
  Value activations = none;
  Value clip = none;
  Value gates = none;  ///< iofc | ifco
  Value peepholes = none;
  Value coupled = none;  ///< false
  Value quantized = none;  ///< false
};
/// Likewise with four gates; gives `(y, h, c)`. Peepholes are `[D, 3 * H]` in the order i, o, f. If `coupled`, the
/// forget gate is 1 less the input gate. If `quantized`, the input and each state pass through `dynamic_quantize`
/// before they meet the weights.
inline Value lstm(Value x, Value w, Value r, const LstmOptions& options = {}) {
  return call_in_order("lstm", {x, w, r, options.bias, options.h0, options.c0, options.lengths, options.direction,
      options.activations, options.clip, options.gates, options.peepholes, options.coupled, options.quantized});
}

struct MatmulOptions {
  Value transpose_a = none;  ///< false
  Value transpose_b = none;  ///< false
};
/// The matrix product over the last two axes; the others broadcast. Its loops are `b0`..., `i`, `j` and `k`.
inline Value matmul(Value a, Value b, const MatmulOptions& options = {}) {
  return call_in_order("matmul", {a, b, options.transpose_a, options.transpose_b});
}

struct MaxOptions {
  ByName by_name = {};
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// The greater of two operands, element-wise; or of one, the greatest.
inline Value max(Value x, const MaxOptions& options = {}) {
  return call_in_order("max", {x, none, options.axis, options.keepdims});
}
inline Value max(Value x, Value y, const MaxOptions& options) {
  return call_in_order("max", {x, y, options.axis, options.keepdims});
}
template <class = ByName>
inline Value max(Value x, Value y) { return call_in_order("max", {x, y, none, none}); }

struct MaxPoolOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value ceil_mode = none;  ///< false
};
/// The greatest element of each window, over any number of spatial axes. The stride is the kernel by default, and
/// margins are as for `conv`. `ceil_mode` keeps a last window that overhangs, unless it starts in the margin.
inline Value max_pool(Value x, const MaxPoolOptions& options = {}) {
  return call_in_order("max_pool", {x, options.kernel, options.stride, options.pad, options.dilation, options.layout,
      options.padding, options.ceil_mode});
}

struct MaxPool2dOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value layout = none;  ///< NCHW | NHWC | HWCN | NWCN
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value ceil_mode = none;  ///< false
};
/// `max_pool` over two axes.
inline Value max_pool2d(Value x, const MaxPool2dOptions& options = {}) {
  return call_in_order("max_pool2d", {x, options.kernel, options.stride, options.pad, options.dilation, options.layout,
      options.padding, options.ceil_mode});
}

struct MaxPoolIndicesOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value dilation = none;  ///< 1
  Value padding = none;  ///< explicit | same_upper | same_lower
  Value ceil_mode = none;  ///< false
  Value column_major = none;  ///< false
};
/// Where `max_pool` finds each result, as a position in the flattened NCHW input.
inline Value max_pool_indices(Value x, const MaxPoolIndicesOptions& options = {}) {
  return call_in_order("max_pool_indices", {x, options.kernel, options.stride, options.pad, options.dilation,
      options.padding, options.ceil_mode, options.column_major});
}

struct MaxUnpoolOptions {
  Value kernel = none;  ///< Required.
  Value stride = none;
  Value pad = none;  ///< 0
  Value shape = none;
};
/// Zeros, with `x` at `indices` into the flattened result. Its `shape` is by default the least that pools to that of
/// `x`.
inline Value max_unpool(Value x, Value indices, const MaxUnpoolOptions& options = {}) {
  return call_in_order("max_unpool", {x, indices, options.kernel, options.stride, options.pad, options.shape});
}

/// The greater; NaN wins.
inline Value maximum(Value x, Value y) { return call_in_order("maximum", {x, y}); }

struct MeanOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// The mean, of floats.
inline Value mean(Value x, const MeanOptions& options = {}) {
  return call_in_order("mean", {x, options.axis, options.keepdims});
}

struct MelWeightsOptions {
  Value dtype = none;  ///< f32
};
/// Triangular filters, `[length / 2 + 1, bands]`, evenly spaced in mels between two frequencies.
inline Value mel_weights(Value bands, Value length, Value rate, Value low, Value high,
    const MelWeightsOptions& options = {}) {
  return call_in_order("mel_weights", {bands, length, rate, low, high, options.dtype});
}

struct MinOptions {
  ByName by_name = {};
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// The lesser of two operands, element-wise; or of one, the least.
inline Value min(Value x, const MinOptions& options = {}) {
  return call_in_order("min", {x, none, options.axis, options.keepdims});
}
inline Value min(Value x, Value y, const MinOptions& options) {
  return call_in_order("min", {x, y, options.axis, options.keepdims});
}
template <class = ByName>
inline Value min(Value x, Value y) { return call_in_order("min", {x, y, none, none}); }

/// The lesser; NaN wins.
inline Value minimum(Value x, Value y) { return call_in_order("minimum", {x, y}); }

/// `x * tanh(softplus(x))`.
inline Value mish(Value x) { return call_in_order("mish", {x}); }

/// Moves one axis and keeps the order of the others.
inline Value moveaxis(Value x, Value source, Value destination) {
  return call_in_order("moveaxis", {x, source, destination});
}

struct NllLossOptions {
  ByName by_name = {};
  Value ignore = none;
  Value reduction = none;  ///< mean | sum | none
};
/// The negative log likelihood of each target class, which indexes axis 1 and may not be negative.
inline Value nll_loss(Value log_probabilities, Value targets, const NllLossOptions& options = {}) {
  return call_in_order("nll_loss", {log_probabilities, targets, none, options.ignore, options.reduction});
}
inline Value nll_loss(Value log_probabilities, Value targets, Value weights, const NllLossOptions& options) {
  return call_in_order("nll_loss", {log_probabilities, targets, weights, options.ignore, options.reduction});
}
template <class = ByName>
inline Value nll_loss(Value log_probabilities, Value targets, Value weights) {
  return call_in_order("nll_loss", {log_probabilities, targets, weights, none, none});
}

struct NonMaxSuppressionOptions {
  Value limit = none;
  Value iou = none;  ///< 0
  Value threshold = none;
  Value candidates = none;
  Value format = none;  ///< corners | center
  Value margin = none;  ///< 0
};
/// Of `boxes: [B, N, 4]` with `scores: [B, C, N]`, rows of (batch, class, box), best first within each class. Of its
/// best `candidates` a class keeps up to `limit` that score above `threshold` and overlap no better one by more than
/// `iou`. `margin` is added to every side's length.
inline Value non_max_suppression(Value boxes, Value scores, const NonMaxSuppressionOptions& options = {}) {
  return call_in_order("non_max_suppression", {boxes, scores, options.limit, options.iou, options.threshold,
      options.candidates, options.format, options.margin});
}

/// The same as indices: `[rank, count]`.
inline Value nonzero(Value x) { return call_in_order("nonzero", {x}); }

struct NormOptions {
  Value order = none;  ///< 2
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// The vector norm of a positive order, which may be `inf`.
inline Value norm(Value x, const NormOptions& options = {}) {
  return call_in_order("norm", {x, options.order, options.axis, options.keepdims});
}

struct NormalizeOptions {
  Value order = none;  ///< 2
  Value axis = none;  ///< -1
};
/// `x` over its `norm` along an axis, or 0 where that is 0.
inline Value normalize(Value x, const NormalizeOptions& options = {}) {
  return call_in_order("normalize", {x, options.order, options.axis});
}

struct OneHotOptions {
  Value axis = none;  ///< -1
  Value on = none;  ///< 1.0
  Value off = none;  ///< 0.0
};
/// A new axis with `on` at each index. Negative indices count from the end; one out of range gives only `off`.
inline Value one_hot(Value indices, Value depth, const OneHotOptions& options = {}) {
  return call_in_order("one_hot", {indices, depth, options.axis, options.on, options.off});
}

struct OnesOptions {
  Value dtype = none;  ///< f32
};
/// A tensor of ones.
inline Value ones(Value shape, const OnesOptions& options = {}) {
  return call_in_order("ones", {shape, options.dtype});
}

struct PackCodesOptions {
  Value radix = none;  ///< Required.
  Value group = none;  ///< 1
  Value axis = none;  ///< -1
  Value dtype = none;  ///< u8
};
/// Packs `u8` codes below `radix` into words along an axis, low bits first. Each `group` of them makes one number,
/// which takes as few bits as it can. With a radix of 16, two neighbours share a byte.
inline Value pack_codes(Value x, const PackCodesOptions& options = {}) {
  return call_in_order("pack_codes", {x, options.radix, options.group, options.axis, options.dtype});
}

struct PadOptions {
  Value before = none;  ///< 0
  Value after = none;  ///< 0
  Value value = none;
  Value mode = none;  ///< constant | reflect | symmetric | edge | wrap
  Value axes = none;
};
/// Adds margins to each axis, or to each of `axes`. A negative margin crops, before any is filled. The value is zero by
/// default.
inline Value pad(Value x, const PadOptions& options = {}) {
  return call_in_order("pad", {x, options.before, options.after, options.value, options.mode, options.axes});
}

/// `x` to the power `y`. On integers a negative power is truncated towards zero.
inline Value pow(Value x, Value y) { return call_in_order("pow", {x, y}); }

/// NumPy's other name for `pow`.
inline Value power(Value x, Value y) { return call_in_order("power", {x, y}); }

struct ProdOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// The product.
inline Value prod(Value x, const ProdOptions& options = {}) {
  return call_in_order("prod", {x, options.axis, options.keepdims});
}

struct PutAlongAxisOptions {
  Value axis = none;  ///< Required.
  Value combine = none;  ///< replace | sum | prod | max | min
};
/// `x`, with `updates` written where `take_along_axis` would read.
inline Value put_along_axis(Value x, Value indices, Value updates, const PutAlongAxisOptions& options = {}) {
  return call_in_order("put_along_axis", {x, indices, updates, options.axis, options.combine});
}

struct QuantizeOptions {
  ByName by_name = {};
  Value axis = none;  ///< 1
  Value block = none;  ///< 0
  Value dtype = none;
};
/// `round(x / scale) + zero`, saturated to the zero point's type, by default `u8`. Vectors run along `axis`; with a
/// `block` size they have the rank of `x`, and one entry serves that many places.
inline Value quantize(Value x, Value scale, const QuantizeOptions& options = {}) {
  return call_in_order("quantize", {x, scale, none, options.axis, options.block, options.dtype});
}
inline Value quantize(Value x, Value scale, Value zero, const QuantizeOptions& options) {
  return call_in_order("quantize", {x, scale, zero, options.axis, options.block, options.dtype});
}
template <class = ByName>
inline Value quantize(Value x, Value scale, Value zero) {
  return call_in_order("quantize", {x, scale, zero, none, none, none});
}

/// Degrees as radians.
inline Value radians(Value x) { return call_in_order("radians", {x}); }

struct RandomOptions {
  Value stream = none;  ///< 0
  Value distribution = none;  ///< uniform | normal
  Value dtype = none;  ///< f32
};
/// Pseudo-random numbers, in [0, 1) or standard normal, that follow from the seed and the stream alone.
inline Value random(Value shape, Value seed, const RandomOptions& options = {}) {
  return call_in_order("random", {shape, seed, options.stream, options.distribution, options.dtype});
}

struct ReadPrefixOptions {
  Value axis = none;  ///< -2
};
/// The first `length` elements along an axis. Unlike a slice, it fails if there are fewer.
inline Value read_prefix(Value cache, Value length, const ReadPrefixOptions& options = {}) {
  return call_in_order("read_prefix", {cache, length, options.axis});
}

/// `1 / x`, of floats.
inline Value reciprocal(Value x) { return call_in_order("reciprocal", {x}); }

/// `max(x, 0)`.
inline Value relu(Value x) { return call_in_order("relu", {x}); }

struct RepeatOptions {
  Value axis = none;  ///< Required.
};
/// Repeats each element along an axis.
inline Value repeat(Value x, Value count, const RepeatOptions& options = {}) {
  return call_in_order("repeat", {x, count, options.axis});
}

struct RequantizeOptions {
  ByName by_name = {};
  Value dtype = none;
};
/// `round(x * scale) + zero`, saturated; both broadcast to `x`.
inline Value requantize(Value x, Value scale, const RequantizeOptions& options = {}) {
  return call_in_order("requantize", {x, scale, none, options.dtype});
}
inline Value requantize(Value x, Value scale, Value zero, const RequantizeOptions& options) {
  return call_in_order("requantize", {x, scale, zero, options.dtype});
}
template <class = ByName>
inline Value requantize(Value x, Value scale, Value zero) {
  return call_in_order("requantize", {x, scale, zero, none});
}

struct RescaleOptions {
  Value zero = none;  ///< 0
  Value low = none;
  Value high = none;
};
/// `x * multiplier * 2^(shift - 31) + zero` as `i32`, kept from `low` to `high`, to the bit as TFLite Micro has it,
/// like the operators named `fixed`. An `i32` is rounded twice; an `i64` once, after the multiplier is rounded to 16
/// bits.
inline Value rescale(Value x, Value multiplier, Value shift, const RescaleOptions& options = {}) {
  return call_in_order("rescale", {x, multiplier, shift, options.zero, options.low, options.high});
}

struct ReshapeOptions {
  Value copy_zeros = none;  ///< false
};
/// The same elements in row-major order. One extent may be -1; with `copy_zeros` a 0 keeps the extent of `x`.
inline Value reshape(Value x, Value shape, const ReshapeOptions& options = {}) {
  return call_in_order("reshape", {x, shape, options.copy_zeros});
}

struct ResizeOptions {
  Value size = none;
  Value scale = none;
  Value axes = none;
  Value mode = none;  ///< nearest | linear | cubic
  Value coordinates = none;  ///< half_pixel | half_pixel_symmetric | pytorch_half_pixel | align_corners | asymmetric | tf_half_pixel_for_nn | tf_crop_and_resize
  Value rounding = none;  ///< round_prefer_floor | round_prefer_ceil | floor | ceil | ceil_if_shrinking
  Value cubic = none;  ///< -0.75
  Value antialias = none;  ///< false
  Value exclude_outside = none;  ///< false
  Value fit = none;  ///< stretch | not_larger | not_smaller
  Value region = none;
  Value fill = none;  ///< 0
};
/// Resizes `axes`, by default the last ones, to a `size` or by a `scale`, with the meanings of ONNX's Resize. `region`
/// holds the starts and then the ends of a crop, from 0 to 1, and `fill` stands outside the input.
inline Value resize(Value x, const ResizeOptions& options = {}) {
  return call_in_order("resize", {x, options.size, options.scale, options.axes, options.mode, options.coordinates,
      options.rounding, options.cubic, options.antialias, options.exclude_outside, options.fit, options.region,
      options.fill});
}

struct ReverseSequenceOptions {
  Value axis = none;  ///< 0
  Value batch_axis = none;  ///< 1
};
/// Reverses the first `lengths[b]` steps of each sequence.
inline Value reverse_sequence(Value x, Value lengths, const ReverseSequenceOptions& options = {}) {
  return call_in_order("reverse_sequence", {x, lengths, options.axis, options.batch_axis});
}

/// NumPy's other name for `round`.
inline Value rint(Value x) { return call_in_order("rint", {x}); }

struct RmsNormOptions {
  ByName by_name = {};
  Value eps = none;  ///< 1e-5
  Value axis = none;  ///< -1
};
/// A mean square of 1 over the axes from `axis` on, then `* gain`.
inline Value rms_norm(Value x, const RmsNormOptions& options = {}) {
  return call_in_order("rms_norm", {x, none, options.eps, options.axis});
}
inline Value rms_norm(Value x, Value gain, const RmsNormOptions& options) {
  return call_in_order("rms_norm", {x, gain, options.eps, options.axis});
}
template <class = ByName>
inline Value rms_norm(Value x, Value gain) { return call_in_order("rms_norm", {x, gain, none, none}); }

struct RnnOptions {
  Value bias = none;
  Value h0 = none;
  Value lengths = none;
  Value direction = none;  ///< forward | reverse | bidirectional
  Value activations = none;
  Value clip = none;
};
/// A plain recurrent layer over `x: [T, B, I]`, with `w: [D, H, I]`, `r: [D, H, H]` and their biases end to end in `[D,
/// 2 * H]`, for D directions. Gives `(y: [T, D, B, H], h: [D, B, H])`. `activations` lists each direction's functions:
/// an operator's name, or a list such as `["elu", 0.5]`, `["affine", a, b]` or `["scaled_tanh", a, b]`. `clip` bounds
/// their arguments.
inline Value rnn(Value x, Value w, Value r, const RnnOptions& options = {}) {
  return call_in_order("rnn", {x, w, r, options.bias, options.h0, options.lengths, options.direction,
      options.activations, options.clip});
}

struct RoiAlignOptions {
  ByName by_name = {};
  Value size = none;  ///< Required.
  Value scale = none;  ///< 1
  Value samples = none;  ///< 0
  Value mode = none;  ///< avg | max
  Value aligned = none;  ///< true
};
/// Pools each box (x1, y1, x2, y2) of its NCHW image to `size`. A bin has `samples` along each axis, or with 0 one for
/// each cell, up to 4096.
inline Value roi_align(Value x, Value boxes, const RoiAlignOptions& options = {}) {
  return call_in_order("roi_align", {x, boxes, none, options.size, options.scale, options.samples, options.mode,
      options.aligned});
}
inline Value roi_align(Value x, Value boxes, Value images, const RoiAlignOptions& options) {
  return call_in_order("roi_align", {x, boxes, images, options.size, options.scale, options.samples, options.mode,
      options.aligned});
}
template <class = ByName>
inline Value roi_align(Value x, Value boxes, Value images) {
  return call_in_order("roi_align", {x, boxes, images, none, none, none, none, none});
}

struct RollOptions {
  Value axis = none;  ///< Required.
};
/// Moves elements along an axis, wrapping around.
inline Value roll(Value x, Value shift, const RollOptions& options = {}) {
  return call_in_order("roll", {x, shift, options.axis});
}

struct RotaryEmbeddingOptions {
  Value interleaved = none;  ///< false
};
/// Rotates pairs along the last axis, one for each angle: neighbours if `interleaved`, else half the rotated width
/// apart.
inline Value rotary_embedding(Value x, Value cos, Value sin, const RotaryEmbeddingOptions& options = {}) {
  return call_in_order("rotary_embedding", {x, cos, sin, options.interleaved});
}

/// Rounds to the nearest whole number, ties to even.
inline Value round(Value x) { return call_in_order("round", {x}); }

/// `1 / sqrt(x)`.
inline Value rsqrt(Value x) { return call_in_order("rsqrt", {x}); }

struct ScatterNdOptions {
  Value combine = none;  ///< replace | sum | prod | max | min
};
/// `x`, with `updates` written where `gather_nd` would read.
inline Value scatter_nd(Value x, Value indices, Value updates, const ScatterNdOptions& options = {}) {
  return call_in_order("scatter_nd", {x, indices, updates, options.combine});
}

struct SeluOptions {
  Value alpha = none;  ///< 1.6732632423543772
  Value gamma = none;  ///< 1.0507009873554805
};
/// `gamma * elu(x, alpha)`.
inline Value selu(Value x, const SeluOptions& options = {}) {
  return call_in_order("selu", {x, options.alpha, options.gamma});
}

struct ShrinkOptions {
  Value threshold = none;  ///< 0.5
  Value bias = none;  ///< 0
};
/// 0 within the threshold of zero; else `x`, moved `bias` towards zero.
inline Value shrink(Value x, const ShrinkOptions& options = {}) {
  return call_in_order("shrink", {x, options.threshold, options.bias});
}

/// `1 / (1 + exp(-x))`.
inline Value sigmoid(Value x) { return call_in_order("sigmoid", {x}); }

/// -1, 0 or 1; NaN for NaN.
inline Value sign(Value x) { return call_in_order("sign", {x}); }

/// Whether the sign bit is set.
inline Value signbit(Value x) { return call_in_order("signbit", {x}); }

struct SiluOptions {
  Value beta = none;  ///< 1
};
/// `x * sigmoid(beta * x)`, also called swish.
inline Value silu(Value x, const SiluOptions& options = {}) { return call_in_order("silu", {x, options.beta}); }

/// The sine.
inline Value sin(Value x) { return call_in_order("sin", {x}); }

/// `sin(pi * x) / (pi * x)`, and 1 at 0.
inline Value sinc(Value x) { return call_in_order("sinc", {x}); }

/// The hyperbolic sine.
inline Value sinh(Value x) { return call_in_order("sinh", {x}); }

/// The number of elements.
inline Value size(Value x) { return call_in_order("size", {x}); }

struct SoftmaxOptions {
  Value axis = none;  ///< -1
  Value masked = none;  ///< false
};
/// `exp(x)` over its sum along an axis. If `masked`, a row that is all `-inf` gives zeros, not NaN. Its inner tensors
/// are `max`, `exp` and `sum`.
inline Value softmax(Value x, const SoftmaxOptions& options = {}) {
  return call_in_order("softmax", {x, options.axis, options.masked});
}

/// `log(1 + exp(x))`.
inline Value softplus(Value x) { return call_in_order("softplus", {x}); }

/// `x / (1 + abs(x))`.
inline Value softsign(Value x) { return call_in_order("softsign", {x}); }

struct SortOptions {
  Value axis = none;  ///< -1
  Value descending = none;  ///< false
};
/// Sorts along an axis. It is stable, and NaN counts as greatest.
inline Value sort(Value x, const SortOptions& options = {}) {
  return call_in_order("sort", {x, options.axis, options.descending});
}

struct SpaceToDepthOptions {
  Value order = none;  ///< DCR | CRD
};
/// The inverse of `depth_to_space`.
inline Value space_to_depth(Value x, Value block, const SpaceToDepthOptions& options = {}) {
  return call_in_order("space_to_depth", {x, block, options.order});
}

struct SplitOptions {
  ByName by_name = {};
  Value axis = none;  ///< 0
  Value sizes = none;
};
/// A tuple of pieces: `parts` equal ones, those between a list of cuts, or those of the given `sizes`.
inline Value split(Value x, const SplitOptions& options = {}) {
  return call_in_order("split", {x, none, options.axis, options.sizes});
}
inline Value split(Value x, Value parts, const SplitOptions& options) {
  return call_in_order("split", {x, parts, options.axis, options.sizes});
}
template <class = ByName>
inline Value split(Value x, Value parts) { return call_in_order("split", {x, parts, none, none}); }

/// The square root.
inline Value sqrt(Value x) { return call_in_order("sqrt", {x}); }

/// `x * x`.
inline Value square(Value x) { return call_in_order("square", {x}); }

/// Drops one axis or a list, of extent 1; by default all that are known to be.
inline Value squeeze(Value x) { return call_in_order("squeeze", {x, none}); }
inline Value squeeze(Value x, Value axis) { return call_in_order("squeeze", {x, axis}); }

struct StackOptions {
  Value axis = none;  ///< 0
};
/// Joins a list of tensors along a new axis.
inline Value stack(Value tensors, const StackOptions& options = {}) {
  return call_in_order("stack", {tensors, options.axis});
}

struct StftOptions {
  ByName by_name = {};
  Value length = none;
  Value onesided = none;  ///< true
};
/// The `dft` of each frame of `[batch, samples, 1 or 2]`, as `[batch, frames, bins, 2]`.
inline Value stft(Value signal, Value step, const StftOptions& options = {}) {
  return call_in_order("stft", {signal, step, none, options.length, options.onesided});
}
inline Value stft(Value signal, Value step, Value window, const StftOptions& options) {
  return call_in_order("stft", {signal, step, window, options.length, options.onesided});
}
template <class = ByName>
inline Value stft(Value signal, Value step, Value window) {
  return call_in_order("stft", {signal, step, window, none, none});
}

/// `expand` on only those axes of `x` whose extent is read from data, or is known to be 0 or 1. Broadcasting takes such
/// an extent not to be 1; after this it may be.
inline Value stretch(Value x, Value shape) { return call_in_order("stretch", {x, shape}); }

struct StridedSliceOptions {
  Value axes = none;
  Value step = none;  ///< 1
};
/// `x[start:stop:step]` on each of `axes`, by default the first ones. All four lists may come from data.
inline Value strided_slice(Value x, Value start, Value stop, const StridedSliceOptions& options = {}) {
  return call_in_order("strided_slice", {x, start, stop, options.axes, options.step});
}

struct SumOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
};
/// The sum over one axis or a list, which may come from data; by default over all. Truth values are counted, and
/// integers of 8 and 16 bits widen to `i64` or `u64`, here and in `prod`, `cumsum` and `cumprod`.
inline Value sum(Value x, const SumOptions& options = {}) {
  return call_in_order("sum", {x, options.axis, options.keepdims});
}

struct TakeOptions {
  Value axis = none;
};
/// The slices at `indices` along an axis, or the elements of the flattened tensor. Negative indices count from the end,
/// here and in the rest of this family.
inline Value take(Value x, Value indices, const TakeOptions& options = {}) {
  return call_in_order("take", {x, indices, options.axis});
}

struct TakeAlongAxisOptions {
  Value axis = none;  ///< Required.
};
/// For each element of `indices`, that of `x` with one index replaced by it.
inline Value take_along_axis(Value x, Value indices, const TakeAlongAxisOptions& options = {}) {
  return call_in_order("take_along_axis", {x, indices, options.axis});
}

/// The tangent.
inline Value tan(Value x) { return call_in_order("tan", {x}); }

/// The hyperbolic tangent.
inline Value tanh(Value x) { return call_in_order("tanh", {x}); }

struct ThresholdedReluOptions {
  Value threshold = none;  ///< 1
};
/// 0 up to the threshold, and `x` above.
inline Value thresholded_relu(Value x, const ThresholdedReluOptions& options = {}) {
  return call_in_order("thresholded_relu", {x, options.threshold});
}

/// Repeats the whole of each axis.
inline Value tile(Value x, Value repeats) { return call_in_order("tile", {x, repeats}); }

struct TopKOptions {
  Value axis = none;  ///< -1
  Value largest = none;  ///< true
};
/// `(values, indices)` of the `k` greatest or least, in order.
inline Value top_k(Value x, Value k, const TopKOptions& options = {}) {
  return call_in_order("top_k", {x, k, options.axis, options.largest});
}

/// Axis `i` of the result is axis `axes[i]` of `x`. By default they are reversed.
inline Value transpose(Value x) { return call_in_order("transpose", {x, none}); }
inline Value transpose(Value x, Value axes) { return call_in_order("transpose", {x, axes}); }

struct TreeLeavesOptions {
  Value depth = none;  ///< Required.
  Value missing = none;
  Value equal = none;
};
/// The node that each row of `x` reaches from each root in `depth` steps, as `[rows, trees]`. Node `i` leads to
/// `children[i]` if `x[row, features[i]] <= thresholds[i]`, and else to the node after that. Where `equal` it tests
/// with `==`, and where `missing` a NaN passes. A leaf has a NaN threshold and leads to itself.
inline Value tree_leaves(Value x, Value roots, Value features, Value thresholds, Value children,
    const TreeLeavesOptions& options = {}) {
  return call_in_order("tree_leaves", {x, roots, features, thresholds, children, options.depth, options.missing,
      options.equal});
}

/// Zeros what lies above a diagonal of the last two axes.
inline Value tril(Value x) { return call_in_order("tril", {x, none}); }
inline Value tril(Value x, Value diagonal) { return call_in_order("tril", {x, diagonal}); }

/// Zeros what lies below a diagonal of the last two axes.
inline Value triu(Value x) { return call_in_order("triu", {x, none}); }
inline Value triu(Value x, Value diagonal) { return call_in_order("triu", {x, diagonal}); }

/// Rounds towards zero.
inline Value trunc(Value x) { return call_in_order("trunc", {x}); }

/// The quotient rounded towards zero, as in C.
inline Value trunc_divide(Value x, Value y) { return call_in_order("trunc_divide", {x, y}); }

struct UniqueOptions {
  Value axis = none;
  Value sorted = none;  ///< true
};
/// `(values, first indices, inverse indices, counts)` of the distinct slices or elements, sorted or in order of
/// appearance.
inline Value unique(Value x, const UniqueOptions& options = {}) {
  return call_in_order("unique", {x, options.axis, options.sorted});
}

struct UnpackCodesOptions {
  Value radix = none;  ///< Required.
  Value group = none;  ///< 1
  Value axis = none;  ///< -1
};
/// The `count` codes that `pack_codes` packed.
inline Value unpack_codes(Value x, Value count, const UnpackCodesOptions& options = {}) {
  return call_in_order("unpack_codes", {x, count, options.radix, options.group, options.axis});
}

/// Adds one axis or a list, of extent 1, at these places in the result.
inline Value unsqueeze(Value x, Value axis) { return call_in_order("unsqueeze", {x, axis}); }

struct UpdateCacheOptions {
  ByName by_name = {};
  Value axis = none;  ///< -2
  Value circular = none;  ///< false
};
/// `cache`, with the update of batch member `b` written from `starts[b]` on along an axis.
inline Value update_cache(Value cache, Value update, const UpdateCacheOptions& options = {}) {
  return call_in_order("update_cache", {cache, update, none, options.axis, options.circular});
}
inline Value update_cache(Value cache, Value update, Value starts, const UpdateCacheOptions& options) {
  return call_in_order("update_cache", {cache, update, starts, options.axis, options.circular});
}
template <class = ByName>
inline Value update_cache(Value cache, Value update, Value starts) {
  return call_in_order("update_cache", {cache, update, starts, none, none});
}

struct VarOptions {
  Value axis = none;
  Value keepdims = none;  ///< false
  Value ddof = none;  ///< 0
};
/// The variance; the divisor is the count less `ddof`.
inline Value var(Value x, const VarOptions& options = {}) {
  return call_in_order("var", {x, options.axis, options.keepdims, options.ddof});
}

/// `condition ? x : y`.
inline Value where(Value condition, Value x, Value y) { return call_in_order("where", {condition, x, y}); }

struct WritePrefixOptions {
  Value axis = none;  ///< -2
};
/// `cache`, with `x` as its first elements along an axis; it fails if `x` is longer. Where `x` is a prefix of `cache`
/// joined with more, only that is written.
inline Value write_prefix(Value cache, Value x, const WritePrefixOptions& options = {}) {
  return call_in_order("write_prefix", {cache, x, options.axis});
}

struct ZerosOptions {
  Value dtype = none;  ///< f32
};
/// A tensor of zeros.
inline Value zeros(Value shape, const ZerosOptions& options = {}) {
  return call_in_order("zeros", {shape, options.dtype});
}

}  // namespace tdsl
// clang-format on
