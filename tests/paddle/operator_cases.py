"""Small models that take each mapper over its attributes.

A case is fed what its parameters' defaults describe, and yields its outputs. `raw` writes an operator as the older
formats hold it, which reaches the names and attributes that Paddle's Python functions no longer do.
"""
# ruff: noqa: B008

from itertools import product

import numpy as np
import paddle
from feeds import boxes, given, real, whole
from paddle import nn, static
from paddle.nn import functional as F
from paddle.vision import ops as vision

IS_OLD = paddle.__version__.startswith("2.")
BOTH = (False, True)
OPERATORS = []


def case(function):
    OPERATORS.append(function)
    return function


def old_case(function):
    return case(function) if IS_OLD else function


def raw(kind, inputs, outputs="Out", **attributes):
    """Gives the first output; or all, if `outputs` maps their slots to their types."""
    block = static.default_main_program().current_block()
    types = outputs if isinstance(outputs, dict) else dict.fromkeys(outputs.split(), "float32")
    made = {slot: block.create_var(name=paddle.utils.unique_name.generate(kind), dtype=types[slot]) for slot in types}
    block.append_op(type=kind, inputs=inputs, outputs=made, attrs=attributes)
    return list(made.values()) if isinstance(outputs, dict) else next(iter(made.values()))


@case
def functions(x=real(-3, 7, low=-0.9, high=0.9), odd=given([np.nan, np.inf, -0.5, 0.5, 1.5, 2.5, 0])):
    for name in ("abs", "acos", "asin", "asinh", "atan", "atanh", "cos", "cosh", "erf", "exp", "expm1", "log1p"):
        yield getattr(paddle, name)(x)
    for name in ("reciprocal", "sign", "sin", "sinh", "square", "tan", "tanh", "ceil", "floor", "round", "trunc"):
        yield getattr(paddle, name)(x * 1.5)
    for name in ("acosh", "log", "log10", "log2", "rsqrt", "sqrt"):
        yield getattr(paddle, name)(x + 2)
    yield from (paddle.isnan(odd), paddle.isinf(odd), paddle.isfinite(odd), paddle.round(odd))


@case
def activations(x=real(-2, 4, 3, 4, low=-8, high=8), slopes=real(4), slope=real(1)):
    yield from (f(x) for f in (F.relu, F.relu6, F.sigmoid, F.silu, F.swish, F.softsign, F.hardswish, F.hardsigmoid))
    yield from (f(x) for f in (F.mish, F.selu, F.softplus, F.log_sigmoid, F.tanhshrink, F.leaky_relu, F.gelu))
    yield from (f(x, 0.3) for f in (F.elu, F.celu, F.leaky_relu, F.hardshrink, F.softshrink, F.thresholded_relu))
    yield from (F.gelu(x, True), F.hardsigmoid(x, 0.3, 0.4), F.hardtanh(x, -1, 2), F.softplus(x, 2, 3))
    yield from (F.selu(x, 1.5, 0.5), paddle.stanh(x, 0.5, 2), F.maxout(x, 2), F.maxout(x, 2, axis=3))
    yield from (F.prelu(x, slope), F.prelu(x, slopes), F.prelu(x, slopes, "NHWC"))
    yield from (paddle.clip(x, -1, 2), paddle.clip(x, min=slope), paddle.clip(x.astype("int32"), max=3))
    yield from (F.dropout(x, 0.3, training=False, mode=mode) for mode in ("upscale_in_train", "downscale_in_infer"))
    yield from (f(x, axis) for f in (F.softmax, F.log_softmax) for axis in (0, 1, -1))


@old_case
def old_activations(x=real(2, 3, 4, low=-8, high=8), slopes=real(1, 3, 4)):
    yield from (raw(kind, {"X": x}) for kind in ("hard_sigmoid", "hard_swish", "leaky_relu", "brelu", "swish"))
    yield raw("prelu", {"X": x, "Alpha": slopes}, mode="element")
    yield raw("mish", {"X": x}, threshold=2.0)
    yield raw("dropout", {"X": x}, "Out Mask", dropout_prob=0.25, is_test=True)


@case
def arithmetic(x=real(-2, 3, 4), y=real(3, 1), s=given([1.5])):
    for f in (paddle.add, paddle.subtract, paddle.multiply, paddle.divide, paddle.maximum, paddle.minimum):
        yield from (f(x, y), f(y, x))
    yield from (f(x, y) for f in (paddle.fmax, paddle.fmin, paddle.remainder))
    yield from (paddle.pow(x.abs(), y), x**2, x.abs() ** 0.3, paddle.atan2(x, x + 1), paddle.add_n([x, x * x, x]))
    yield from (paddle.scale(x, 2, 3, after) for after in BOTH)
    yield from (paddle.scale(x, s, 1), paddle.where(x > 0, x, -2 * x))
    yield from ((x * 9).astype(dtype) for dtype in ("int32", "int64", "bool", "float64"))


@case
def integers(a=whole(4, 9, low=-9, high=9), b=given([-4, -3, -2, -1, 1, 2, 3, 4, 5], "int64")):
    yield from (a + b, a * b, a // b, a % b, paddle.scale(a, 3, -1), a**2)
    yield from (a == b, a != b, a < b, a <= b, a > b, a >= b, a & b, a | b, a ^ b, ~a, ~(a > 0), (a > 0) & (a < b))
    yield from (f(a > 0, a < b) for f in (paddle.logical_and, paddle.logical_or, paddle.logical_xor))
    yield from (paddle.logical_not(a), paddle.logical_and(a, a + 1))


@old_case
def old_broadcasting(x=real(2, 3, 4, 5), c=real(3), m=real(3, 4), n=real(2, 1), a=whole(3, 4, low=-9, high=9)):
    for kind in ("add", "sub", "mul", "div", "max", "min"):
        yield from (raw(f"elementwise_{kind}", {"X": x, "Y": y}, axis=axis) for y, axis in ((c, 1), (m, 1), (n, 0)))
    yield raw("elementwise_sub", {"X": c, "Y": x}, axis=1)
    yield from raw("elementwise_div", {"X": a, "Y": a * 0 + 4}, {"Out": "int64"})


@case
def convolutions(x=real(-2, 4, -7, -8), w=real(6, 4, 3, 2), half=real(6, 2, 3, 3), deep=real(8, 1, 3, 3)):
    paddings = (0, [1, 2], [0, 1, 2, 1], "SAME", "VALID")
    yield from (F.conv2d(x, w, None, *options) for options in product((1, [2, 3]), paddings, (1, 2)))
    yield from (F.conv2d(x, half, groups=2), F.conv2d(x, deep, stride=2, padding=1, groups=4))
    yield F.conv2d(x.transpose([0, 2, 3, 1]), w, padding=[1, 0], data_format="NHWC")
    yield F.conv3d(x.unsqueeze(2), w.unsqueeze(2), padding=[1, 0, 0, 1, 2, 0])
    yield F.conv1d(x[:, :, 0], w[:, :, 0], padding=1)


@case
def transposed_convolutions(x=real(-2, 4, -4, -5), w=real(4, 3, 3, 4), deep=real(4, 1, 3, 3)):
    for stride, padding, dilation in product((1, [2, 3]), (0, [1, 2], [0, 1, 2, 1], "SAME"), (1, 2)):
        yield F.conv2d_transpose(x, w, stride=stride, padding=padding, dilation=dilation)
    yield from (F.conv2d_transpose(x, w, stride=2, groups=2), F.conv2d_transpose(x, deep, stride=2, groups=4))
    yield F.conv2d_transpose(x, w, stride=2, padding=1, output_padding=[1, 0])
    yield F.conv2d_transpose(x, w, stride=2, output_size=[10, 13])
    yield F.conv2d_transpose(x.transpose([0, 2, 3, 1]), w, stride=2, data_format="NHWC")
    yield F.conv3d_transpose(x.unsqueeze(2), w.unsqueeze(2), stride=2)


@case
def deformed_convolutions(x=real(2, 4, 5, 5), w=real(6, 2, 3, 3), offsets=real(2, 36, 3, 3), mask=real(2, 18, 3, 3)):
    for scale in (None, mask):
        yield vision.deform_conv2d(x, offsets, w, stride=2, padding=1, deformable_groups=2, groups=2, mask=scale)


@case
def pools(x=real(-2, 3, -7, -8)):
    for kernel, stride, padding, ceil in product((3, [4, 3]), (1, 2, 3), (0, 1, [0, 1, 1, 0]), BOTH):
        yield F.max_pool2d(x, kernel, stride, padding, ceil_mode=ceil)
        yield from (F.avg_pool2d(x, kernel, stride, padding, ceil, exclusive) for exclusive in BOTH)
    yield from (F.max_pool2d(x, 3, 2, "SAME"), F.avg_pool2d(x, 4, 3, "SAME", exclusive=False))
    yield from (F.max_pool2d(x, 2, 2, data_format="NHWC"), F.avg_pool3d(x.unsqueeze(1), 2, 2, ceil_mode=True))
    yield from F.max_pool2d(x, 3, 2, 1, return_mask=True)
    yield from F.max_pool3d(x.unsqueeze(1), 2, 2, return_mask=True)
    for size in (1, [3, 5], [7, 4], 9):
        yield from (F.adaptive_avg_pool2d(x, size), F.adaptive_max_pool2d(x, size))
    yield F.adaptive_avg_pool2d(x, 2, "NHWC")


@case
def oversized_pools(x=real(1, 2, -1, -5)):
    yield from (F.max_pool2d(x, 2, 2), F.avg_pool2d(x, 2, 2), F.avg_pool2d(x, 2, 2, exclusive=False))
    yield F.avg_pool2d(x, 3, 3, ceil_mode=True)


@case
def pools_that_start_in_the_margin(x=real(1, 2, 5, 5)):
    yield F.max_pool2d(x, 2, 2, 1, ceil_mode=True)


@old_case
def old_pools(x=real(2, 3, 5, 6)):
    for kind in ("max", "avg"):
        yield raw("pool2d", {"X": x}, pooling_type=kind, ksize=[-1, -1], global_pooling=True, paddings=[1, 1])
    yield raw("pool2d", {"X": x}, pooling_type="avg", ksize=[2, 4], adaptive=True)


@case
def products(x=real(-2, 3, 4), y=real(4, 4), z=real(2, 4, 3), v=real(4)):
    yield from (paddle.matmul(y, y + 1, *flags) for flags in product(BOTH, BOTH))
    yield from (x @ y, x @ v, v @ z, v @ v, paddle.bmm(x, z), paddle.dot(y, y), F.linear(x, y, v))
    yield from (paddle.addmm(y, y, y, 0.5, 2), paddle.einsum("bij,bjk->bki", x, z))


@old_case
def old_products(x=real(2, 3, 4), w=real(12, 5), y=real(2, 2, 5), b=real(5)):
    yield raw("matmul", {"X": x, "Y": x}, transpose_X=True, alpha=0.5)
    yield from (raw("mul", {"X": x, "Y": w}), raw("mul", {"X": x, "Y": y}, x_num_col_dims=2, y_num_col_dims=2))
    yield raw("fc", {"Input": x, "W": w, "Bias": b}, activation_type="relu")


@case
def normalisations(x=real(-2, 4, 3, 4), g=real(4), b=real(4), m=real(4), v=real(4, low=0.5), flat=real(12)):
    yield from (F.batch_norm(x, m, v, g, b, epsilon=1e-3, data_format=layout) for layout in ("NCHW", "NHWC"))
    yield F.batch_norm(x[:, :, 0, 0], m, v, g, b)
    yield F.batch_norm(x, m + 0, v + 0, g, b, use_global_stats=False)
    yield from (F.layer_norm(x, 4, g, b), F.layer_norm(x, [3, 4], flat, flat, 1e-3), F.layer_norm(x, [4, 3, 4]))
    yield from (F.instance_norm(x, weight=g, bias=b), F.normalize(x), F.local_response_norm(x, 3))
    for layout in ("NCHW", "NHWC"):
        random = {"weight_attr": nn.initializer.Normal(), "bias_attr": nn.initializer.Normal()}
        yield nn.GroupNorm(2, 4, data_format=layout, **random)(x)


@old_case
def old_normalisations(x=real(2, 6, 3, 6), g=real(6), b=real(6)):
    yield from (raw("lrn", {"X": x}, "Out MidOut", n=3, alpha=0.1, data_format=layout) for layout in ("NCHW", "NHWC"))
    yield raw("norm", {"X": x}, "Out Norm", axis=1, epsilon=0.1)
    for layout in ("NCHW", "NHWC"):
        yield raw("affine_channel", {"X": x, "Scale": g, "Bias": b}, data_layout=layout)


@case
def recurrent_layers(x=real(3, -5, 4), lengths=given([5, 2, 3], "int64"), h=real(1, 3, 3)):
    for layer in (nn.SimpleRNN, nn.GRU, nn.LSTM):
        for options, used in (({}, None), ({"num_layers": 2, "direction": "bidirectional"}, lengths)):
            y, state = layer(4, 3, **options)(x, sequence_length=used)
            yield from (y, *(state if layer is nn.LSTM else [state]))
    yield nn.SimpleRNN(4, 3, activation="relu")(x, h)[0]


@case
def reductions(x=real(-2, 3, 4), a=whole(3, 4, high=5, dtype="int32")):
    for axis, keep in product((None, 1, [0, -1]), BOTH):
        for f in (paddle.sum, paddle.mean, paddle.max, paddle.min, paddle.prod, paddle.logsumexp, paddle.amax):
            yield f(x, axis=axis, keepdim=keep)
        yield from (paddle.all(x > -1, axis, keep), paddle.any(x > 1, axis, keep), paddle.amin(x, axis, keep))
    yield from (paddle.sum(a, 0), paddle.sum(x > 0), paddle.sum(x, 1, "float64"), paddle.norm(x, "fro", [1, 2]))
    yield from (paddle.norm(x, order, 1) for order in (0, 1, 2, 3, -2, np.inf, -np.inf))
    for f, axis in product((paddle.argmax, paddle.argmin), (None, 0, -1)):
        yield from (f(x, axis), f(a, axis, True, "int32"))
    yield from (paddle.cumsum(x), paddle.cumsum(x, 1), paddle.cumprod(x, -1))


@case
def sorts(x=real(-3, 6), k=given([2], "int32")):
    for axis, flag in product((0, -1), BOTH):
        yield from (*paddle.topk(x, 2, axis, flag), paddle.sort(x, axis, flag), paddle.argsort(x, axis, flag))
    yield from paddle.topk(x, k)


@case
def shapes(x=real(-2, 4, -6), one=real(1, 3, 1), image=real(2, 8, 4, 4)):
    n, _, w = (paddle.shape(x)[a] for a in range(3))
    yield from (paddle.shape(x), paddle.numel(x), x.reshape([0, -1]), x.reshape([n * 2, 2, w]), x.reshape([-1, w // 2]))
    yield from (x.flatten(), x.flatten(1), x.flatten(0, -2), x.transpose([2, 0, 1]), x.flip([0, -1]))
    yield from (one.squeeze(), one.squeeze([0, 1]), one.squeeze(-1), x.unsqueeze([0, -1]), x.unsqueeze([2, 0, 2]))
    yield from (one.expand([2, 5, -1, 2]), one.expand([n, 3, w]), one[:, :1].expand_as(image[0]))
    yield from (x.tile([2, 1]), one.tile([2, 1, n, 2]), x.roll(3), x.roll([1, -2], [0, 2]), x.repeat_interleave(2, 1))
    yield from (paddle.tril(x, 1), paddle.triu(x, -1), *paddle.meshgrid(x[0, 0], one.flatten()))
    for f, layout in product((F.pixel_shuffle, F.pixel_unshuffle, F.channel_shuffle), ("NCHW", "NHWC")):
        yield f(image, 2, layout)


@old_case
def old_shapes(x=real(2, 4, 3, 2), ids=whole(3, 1, high=4), table=real(4, 2)):
    yield from (raw("flatten2", {"X": x}, "Out XShape", axis=axis) for axis in (0, 2))
    yield from (raw("expand", {"X": x}, expand_times=[1, 2, 1, 3]), raw("shuffle_channel", {"X": x}, group=2))
    yield from (raw("reshape", {"X": x}, shape=[0, -1]), raw("transpose", {"X": x}, axis=[1, 0, 3, 2]))
    yield raw("lookup_table", {"Ids": ids, "W": table}, padding_idx=1)
    yield raw(
        "fill_constant_batch_size_like", {"Input": x}, shape=[2, -1], value=3.0, input_dim_idx=1, output_dim_idx=1
    )
    yield from (raw("fill_zeros_like", {"X": x}), raw("mean", {"X": x}), raw("reverse", {"X": x}, axis=[1]))
    yield from raw("top_k", {"X": x}, {"Out": "float32", "Indices": "int64"}, k=1)
    yield raw("cumsum", {"X": x}, axis=1, exclusive=True, reverse=True)


@case
def slices(x=real(-3, 4, -6), at=given([2], "int32")):
    yield from (x[1], x[-1], x[:, 1:-1], x[0, 1, 2], x[..., -3:], x[:, :, 1:99], x[:, ::2, 1::3], x[::-1, 2:0:-1])
    yield from (x[:, -2::-1], paddle.slice(x, [2], [at], [at + 3]), x[:, :, : paddle.shape(x)[0]])
    yield from (paddle.strided_slice(x, [1], [3], [end], [-1]) for end in (-1, -3, 0))
    yield from (paddle.concat([x, x + 1, x[:, :1]], -2), paddle.stack([x, -x], -1), paddle.stack([x, -x], 1))
    yield from (*x.split(2, 1), *x.split([1, -1, 1], -2), *x.unbind(1), *paddle.unstack(x, -2))


@case
def assignments(x=real(3, 4, 5), row=real(5)):
    everything = slice(None)
    for index, value in (((1,), 2.5), ((everything, slice(1, 3)), row), ((-1, slice(0, 4, 2)), row), ((0, 1, 2), 7)):
        yield static.setitem(x + 0, index, value)
    yield static.setitem(x + 0, (everything, 2), x[:, 0])


@case
def paddings(x=real(-2, 3, 4, 5)):
    for mode, layout in product(("constant", "reflect", "replicate", "circular"), ("NCHW", "NHWC")):
        yield F.pad(x, [1, 2, 0, 1], mode, 0.5, layout)
    yield F.pad(x, [0, 1, 1, 0, 2, 0, 0, 3], value=-1)


@case
def creation(x=real(-2, 3), count=given([5], "int64")):
    n = paddle.shape(x)[0]
    yield from (paddle.full([2, n], 1.5), paddle.full([2], 2**40 + 1, "int64"), paddle.full([1], -np.inf))
    yield from (paddle.full([2], True, "bool"), paddle.full([2, 2], x[0, 0]), paddle.zeros_like(x), paddle.assign(x))
    yield from (paddle.full_like(x, 3, "int32"), paddle.arange(n), paddle.arange(count), paddle.arange(9, 0, -2))
    yield from (paddle.arange(0, 2, 0.3, "float32"), paddle.linspace(-1, 2, 7), paddle.eye(3), paddle.eye(2, 4))
    yield from (paddle.assign(np.arange(40).reshape(5, 8).astype(dtype)) for dtype in ("float32", "int64", "bool"))


@case
def copies(x=real(-2, 3), w=real(3, 3)):
    target = x @ w
    before = target + 1
    paddle.assign(x * 3, target)
    yield from (before, target + 1 if IS_OLD else paddle._C_ops.assign_out_(x * 5, target) + 1)
    if IS_OLD:
        yield from (raw("share_data", {"X": x}), raw("memcpy", {"X": x}, dst_place_type=0))
        return
    yield paddle._C_ops.full_batch_size_like(x, [2, -1], paddle.float32, 3.0, 0, 1, paddle.CPUPlace())
    if hasattr(paddle._C_ops, "linear_v2"):
        yield from (paddle._C_ops.linear_v2(x, w, w[0], transposed) for transposed in BOTH)


@case
def indexing(x=real(5, 4), i=given([3, 0, 2], "int64"), grid=whole(5, 2, high=4), rows=real(3, 4)):
    yield from (paddle.gather(x, i), paddle.gather(x, i.unsqueeze(1), 1), paddle.index_select(x, i, 1))
    yield from (paddle.gather_nd(x, grid), paddle.index_sample(x, grid), paddle.take_along_axis(x, grid, 1))
    yield from (F.embedding(grid, x), F.embedding(grid, x, padding_idx=2), F.one_hot(grid, 6))
    yield from (paddle.scatter(x, i, rows), paddle.scatter(x, i // 2, rows, False))
    yield from (paddle.put_along_axis(x, grid, paddle.full([1], 2.0), 1, how) for how in ("assign", "add", "mul"))
    yield from (paddle.scatter_nd_add(x, i.unsqueeze(1) // 2, rows), paddle.nonzero(x > 0), x.masked_select(x > 0))
    yield x.masked_fill(x > 0, 3)


@case
def interpolation(x=real(-1, 2, -7, -10), size=given([9, 4], "int32")):
    targets = [{"size": s} for s in ([14, 20], [10, 7], [3, 30], size)]
    targets += [{"scale_factor": s} for s in (2, 3, 0.5, [1.7, 0.75])]
    for target in targets:
        yield F.interpolate(x, mode="nearest", **target)
        yield from (F.interpolate(x, mode="bicubic", align_corners=aligned, **target) for aligned in BOTH)
        for aligned, mode in ((True, 0), (False, 0), (False, 1)):
            yield F.interpolate(x, mode="bilinear", align_corners=aligned, align_mode=mode, **target)
    yield from (F.interpolate(x, [3, 5], mode=mode, data_format="NHWC") for mode in ("nearest", "bilinear"))
    yield F.interpolate(x[0], [13], mode="linear", data_format="NCW")
    yield F.interpolate(x.unsqueeze(0), [3, 4, 12], mode="trilinear", data_format="NCDHW")


@case
def roundings(x=real(1, 1, -3, -4), a=given([1, -1, 7], "float32"), b=given([0.1, 0.1, -2], "float32")):
    for mode, scale in product(("nearest", "bilinear", "bicubic"), (1.2, [1.2, 1.5])):
        yield F.interpolate(x, scale_factor=scale, mode=mode)
    yield from (paddle.arange(*bounds, "float32") for bounds in ((1, 1.3, 0.1), (0, 0.3, 0.1), (0, 2.1, 0.3)))
    yield paddle.floor_divide(a, b)


@case
def short_totals(x=given([30_000, 30_000, 7], "int16")):
    yield paddle.sum(x)
    if not IS_OLD:
        yield paddle.cumsum(x)


@old_case
def nothing_to_suppress(b=boxes(1, 3), s=given([[[0, 0, 0], [0, 0, 0]]], "float32")):
    yield raw("multiclass_nms", {"BBoxes": b, "Scores": s}, score_threshold=0.5, nms_top_k=9, keep_top_k=9)


@case
def interpolation_to_one_cell(x=real(1, 2, 7, 10)):
    for mode, aligned in (("nearest", False), ("bilinear", False), ("bilinear", True), ("bicubic", True)):
        yield F.interpolate(x, [1, 4], mode=mode, align_corners=aligned)


@old_case
def old_interpolation(x=real(1, 2, 7, 10), size=given([9, 4], "int32")):
    for method, aligned, mode in product(("nearest", "bilinear"), BOTH, (0, 1)):
        common = {"interp_method": method, "align_corners": aligned, "align_mode": mode}
        yield raw(f"{method}_interp", {"X": x}, scale=1.7, **common)
        yield raw(f"{method}_interp", {"X": x}, out_h=5, out_w=23, **common)
        yield raw(f"{method}_interp", {"X": x, "OutSize": size}, out_h=2, out_w=2, **common)
        yield raw(f"{method}_interp_v2", {"X": x}, scale=[1.7, 2.0], **common)


@case
def sampling(x=real(2, 2, 6, 7), grid=real(2, 3, 4, 2), theta=real(2, 2, 3), rois=boxes(3, size=12)):
    for options in product(("bilinear", "nearest"), ("zeros", "border", "reflection"), BOTH):
        yield F.grid_sample(x, grid, *options)
    yield from (F.affine_grid(theta, [2, 2, 3, 4], aligned) for aligned in BOTH)
    counts = paddle.assign(np.array([1, 2], "int32"))
    yield from (vision.roi_align(x, rois, counts, (2, 3), 0.5, *options) for options in product((-1, 2), BOTH))


@case
def priors(x=real(1, 2, -3, -4), image=real(1, 3, -30, -44)):
    for flip, order in product(BOTH, BOTH):
        sizes = ([4.0, 9.0], [8.0, 20.0], [2.0, 1.0, 3.0])
        yield from vision.prior_box(x, image, *sizes, flip=flip, clip=order, min_max_aspect_ratios_order=order)
    yield from vision.prior_box(x, image, [5.0], steps=[8.0, 6.0], offset=0.25)


@old_case
def dense_priors(x=real(1, 2, -3, -4), image=real(1, 3, -30, -44)):
    sizes = {"fixed_sizes": [8.0, 20.0], "densities": [3, 1], "fixed_ratios": [1.0, 2.0], "variances": [0.1] * 4}
    for options in ({"clip": False}, {"flatten_to_2d": True, "step_w": 8.0, "step_h": 7.0, "offset": 0.25}):
        outputs = {"Boxes": "float32", "Variances": "float32"}
        yield from raw("density_prior_box", {"Input": x, "Image": image}, outputs, **sizes, **options)


@case
def proposals(
    scores=real(2, 2, 3, 4, low=0, high=1),
    deltas=real(2, 8, 3, 4),
    sizes=given([[40, 50], [30, 20]]),
    anchors=boxes(3, 4, 2, size=40),
    variances=real(3, 4, 2, 4, low=0.1, high=0.3),
):
    for limits, least, offset in product(((100, 100), (12, 5)), (0.1, 21.0), BOTH):
        maps = (scores, deltas, sizes, anchors, variances)
        yield from vision.generate_proposals(*maps, *limits, 0.5, least, 1.0, offset, return_rois_num=True)


@case
def pyramid_levels(rois=boxes(9, size=40), counts=given([4, 5], "int32")):
    for offset in BOTH:
        groups, restoring, sizes = vision.distribute_fpn_proposals(rois, 2, 4, 3, 14, offset, counts)
        yield from (*groups, restoring, *sizes)


@case
def box_coding(prior=boxes(3), variance=real(3, 4, low=0.1, high=0.3), target=boxes(2), offsets=real(3, 3, 4)):
    for spread, normalized in product((variance, [0.1, 0.1, 0.2, 0.2]), BOTH):
        yield vision.box_coder(prior, spread, target, "encode_center_size", normalized)
        yield from (vision.box_coder(prior, spread, offsets, "decode_center_size", normalized, a) for a in (0, 1))


@case
def yolo(x=real(-2, 18, 3, 4), sizes=given([[60, 90], [70, 50]], "int32")):
    for clip, scale in product(BOTH, (1.0, 1.2)):
        yield from vision.yolo_box(x, sizes, [10, 13, 33, 23], 4, 0.3, 16, clip, scale_x_y=scale)
    yield from vision.yolo_box(x, sizes, [10, 13, 33, 23], 3, 0.3, 16, iou_aware=True, iou_aware_factor=0.4)


@case
def multiclass_suppression(found=boxes(2, 12, size=20), scores=real(2, 3, 12, low=0, high=1)):
    for limits, normalized, background in product(((-1, -1), (6, 5), (8, 100)), BOTH, (0, -1)):
        settings = {"score_threshold": 0.3, "nms_top_k": limits[0], "keep_top_k": limits[1], "nms_threshold": 0.3}
        settings |= {"normalized": normalized, "nms_eta": 1.0, "background_label": background}
        if IS_OLD:
            outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
            yield from raw("multiclass_nms3", {"BBoxes": found, "Scores": scores}, outputs, **settings)
            del outputs["NmsRoisNum"]
            yield from raw("multiclass_nms2", {"BBoxes": found, "Scores": scores}, outputs, **settings)
            yield raw("multiclass_nms", {"BBoxes": found, "Scores": scores}, **settings)
        else:
            yield from paddle._C_ops.multiclass_nms3(found, scores, None, *settings.values())


@case
def suppression_by_class(found=boxes(12, 3, size=20), scores=real(12, 3, low=0, high=1), counts=given([9, 3], "int32")):
    for limits, background in product(((-1, -1), (6, 5)), (0, -1)):
        settings = {"score_threshold": 0.3, "nms_top_k": limits[0], "keep_top_k": limits[1], "nms_threshold": 0.3}
        settings |= {"normalized": True, "nms_eta": 1.0, "background_label": background}
        if IS_OLD:
            outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
            yield from raw(
                "multiclass_nms3", {"BBoxes": found, "Scores": scores, "RoisNum": counts}, outputs, **settings
            )
        else:
            yield from paddle._C_ops.multiclass_nms3(found, scores, counts, *settings.values())


@case
def other_suppression(found=boxes(2, 12, size=20), scores=real(2, 3, 12, low=0, high=1)):
    for limits, gaussian, normalized in product(((-1, -1), (6, 5)), BOTH, BOTH):
        yield from vision.matrix_nms(
            found, scores, 0.2, 0.3, *limits, gaussian, normalized=normalized, return_index=True
        )
    yield vision.nms(found[0], 0.3)


@case
def branches(x=real(-2, 3), limit=given([0.5])):
    for condition in (limit > 0, limit < 0, paddle.shape(x)[0] > 1, paddle.shape(x)[0] > 5):
        yield from static.nn.cond(condition, lambda: (x * 2, x.sum(1)), lambda: (x - limit, x.max(1)))


@case
def loops(x=real(2, 3, low=0.5), limit=given([40])):
    start = paddle.zeros([1], "int64")
    yield from static.nn.while_loop(
        lambda i, y: y.sum() < limit, lambda i, y: [paddle.increment(i, 2), y * 1.5], [start, x + 0]
    )


@case
def arrays(x=real(2, 3)):
    def step(i, y, kept):
        return [i + 1, y * 2, paddle.tensor.array_write(y, i, kept)]

    states = [paddle.zeros([1], "int64"), x + 0, paddle.tensor.create_array("float32")]
    count, _, kept = static.nn.while_loop(lambda i, y, kept: i < 3, step, states)
    yield from (paddle.tensor.array_read(kept, count - 2), paddle.tensor.array_length(kept), kept[1], kept[-1])
    yield paddle.tensor.manipulation.tensor_array_to_tensor(kept, 0, use_stack=True)[0]
