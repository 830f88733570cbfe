"""Operators over random attributes and awkward sizes, against ONNX Runtime: with fixed extents, and with open ones."""

import itertools

import numpy as np
import pytest
from onnx_cases import Case, by_each_route, check_family, i64


def window(d, rank):
    kernel = d.ints(rank, 1, 3)
    attributes = {"kernel_shape": kernel, "strides": d.ints(rank, 1, 3)}
    if d.int(0, 3) == 0:
        attributes["auto_pad"] = d.pick("SAME_UPPER", "SAME_LOWER", "VALID")
        attributes["strides"] = [min(pair) for pair in zip(kernel, attributes["strides"], strict=True)]
    else:
        attributes |= {"pads": [d.int(0, k - 1) for k in kernel * 2], "dilations": d.ints(rank, 1, 2)}
    return attributes, (0, *range(2, 2 + rank))


def conv(d):
    rank, groups, inputs, outputs = d.int(1, 3), d.int(1, 3), d.int(1, 2), d.int(1, 3)
    attributes, axes = window(d, rank)
    x = d.floats(2, groups * inputs, *d.ints(rank, 5, 9))
    w = d.floats(groups * outputs, inputs, *attributes["kernel_shape"])
    return Case("Conv", [x, w, d.maybe(d.floats(len(w)))], attributes | {"group": groups}, open_axes=axes)


def conv_transpose(d):
    rank, groups, inputs, outputs = d.int(1, 2), d.int(1, 2), d.int(1, 2), d.int(1, 3)
    attributes, axes = window(d, rank)
    if "pads" in attributes:
        attributes |= {
            "kernel_shape": d.ints(rank, 3, 5),
            "strides": d.ints(rank, 1, 4),
            "dilations": d.ints(rank, 1, 4),
        }
        attributes["output_padding"] = [d.int(0, s - 1) for s in attributes["strides"]]
    x = d.floats(2, groups * inputs, *d.ints(rank, 3, 6))
    w = d.floats(groups * inputs, outputs, *attributes["kernel_shape"])
    bias = d.maybe(d.floats(groups * outputs))
    return Case("ConvTranspose", [x, w, bias], attributes | {"group": groups}, open_axes=axes)


def pool(d):
    rank, kind = d.int(1, 3), d.pick("MaxPool", "AveragePool")
    attributes, axes = window(d, rank)
    if "pads" in attributes:
        attributes["ceil_mode"] = d.int(0, 1)
    attributes["storage_order" if kind == "MaxPool" else "count_include_pad"] = d.int(0, 1)
    if attributes.get("count_include_pad"):
        # ONNX Runtime takes the wrong axis's margin for the divisor, so all are made alike.
        attributes.pop("auto_pad", None)
        attributes["pads"] = [min(attributes["kernel_shape"]) - 1] * 2 * rank
    x = d.floats(2, 2, *d.ints(rank, 5, 9))
    return Case(kind, [x], attributes, 2 if kind == "MaxPool" else 1, open_axes=axes)


def resize(d):
    mode = d.pick("nearest", "linear", "cubic")
    coordinates = d.pick("half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners", "half_pixel_symmetric")
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        attributes["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes["exclude_outside"] = d.int(0, 1)
    # Powers of two keep ONNX Runtime's single-precision coordinates exact, so that ties fall alike.
    x = d.floats(1, 2, d.pick(4, 8), d.pick(4, 8))
    if coordinates == "align_corners":
        target = [None, i64([1, 2, d.pick(3, 5, 9, 17), d.pick(2, 5, 9)])]
    else:
        scales = [1, 1, d.pick(0.5, 1, 2, 4), d.pick(0.5, 2, 4)]
        target = d.pick([np.float32(scales)], [None, i64(np.multiply(scales, x.shape))])
    return Case("Resize", [x, None, *target], attributes, open_axes=(2, 3), given=d.pick((), (2, 3)))


def recurrent(d):
    kind, gates = d.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = d.pick("forward", "reverse", "bidirectional")
    count, steps, batch, width, hidden = 1 + (direction == "bidirectional"), d.int(1, 5), 3, d.int(1, 4), d.int(1, 5)
    lengths = np.int32(d.ints(batch, 1, steps))
    inputs = [
        d.floats(steps, batch, width),
        d.floats(count, gates * hidden, width),
        d.floats(count, gates * hidden, hidden),
    ]
    inputs += [d.maybe(d.floats(count, 2 * gates * hidden)), d.maybe(lengths), d.maybe(d.floats(count, batch, hidden))]
    attributes = {"hidden_size": hidden, "direction": direction}
    if kind == "RNN":
        attributes |= {
            "activations": ["LeakyRelu"] * count,
            "activation_alpha": [0.3] * count,
            "activation_beta": [0.0] * count,
        }
    if kind == "GRU":
        attributes["linear_before_reset"] = d.int(0, 1)
    if kind == "LSTM":
        inputs += [d.maybe(d.floats(count, batch, hidden)), d.maybe(d.floats(count, 3 * hidden))]
        attributes["input_forget"] = d.int(0, 1)
    if d.int(0, 2) == 0:
        attributes["clip"] = 0.8
    return Case(kind, inputs, attributes, 3 if kind == "LSTM" else 2, open_axes=(0, 1), given=(4,))


def slices(d):
    count = d.int(1, 3)
    bounds = [i64([d.pick(d.int(-8, 8), d.int(-8, 8), 2**62, -(2**62)) for _ in range(count)]) for _ in range(2)]
    steps = i64([d.pick(1, 1, 2, 3, -1, -2) for _ in range(count)])
    # ONNX and NumPy clamp a backward slice that starts before the axis differently.
    bounds[0] = np.where(steps < 0, np.maximum(bounds[0], -5), bounds[0])
    axes = d.random.permutation(3)[:count] - d.pick(0, 3)
    return Case("Slice", [d.floats(5, 6, 7), *bounds, axes, steps], open_axes=(0, 1, 2), given=d.pick((), (1, 2, 3, 4)))


def pad(d):
    mode = d.pick("constant", "reflect", "edge", "wrap")
    pads = i64(d.ints(4, -1 if mode == "constant" else 0, 3))
    inputs = [d.floats(4, 5, 6), pads, np.float32(1.5), d.random.permutation(3)[:2]]
    return Case("Pad", inputs, {"mode": mode}, open_axes=(0, 1, 2), given=d.pick((), (1, 3)))


def reshape(d):
    factors = d.ints(5, 1, 3)

    def grouped():
        cuts = [0, *sorted(d.ints(d.int(0, 3), 0, 5)), 5]
        return [int(np.prod(factors[a:b])) for a, b in itertools.pairwise(cuts)]

    source, target = grouped(), grouped()
    target = [0 if source[a : a + 1] == [extent] else extent for a, extent in enumerate(target)]
    target[d.int(0, len(target) - 1)] = -1
    axes = tuple(a for a in range(len(source)) if d.int(0, 1))
    return Case("Reshape", [d.floats(*source), i64(target)], open_axes=axes, given=d.pick((), (1,)))


def reduce(d):
    kind = d.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    axes = d.random.permutation(4)[: d.int(1, 3)] - d.pick(0, 4)
    x = d.floats(*d.ints(4, 1, 4))
    return Case(f"Reduce{kind}", [x, axes], {"keepdims": d.int(0, 1)}, open_axes=(0, 2), given=d.pick((), (1,)))


def top_k(d):
    length, axis = d.pick(1, 2, 37, 64, 100), d.int(0, 1)
    # Many ties, so that the order among equals shows.
    x = np.round(d.floats(length, 3) * 2) + 0
    attributes = {"axis": axis, "largest": d.int(0, 1)}
    return Case(
        "TopK", [x.T if axis else x, i64([d.int(1, length)])], attributes, 2, open_axes=(0, 1), given=d.pick((), (1,))
    )


def unique(d):
    attributes = {"sorted": d.int(0, 1)} | d.pick({}, {"axis": 0}, {"axis": -1})
    return Case("Unique", [i64(np.round(d.floats(d.int(1, 30), 2)))], attributes, 4, open_axes=(0,))


def non_max_suppression(d):
    count = d.pick(1, 7, 40, 300)
    inputs = [abs(d.floats(2, count, 4)), d.floats(2, 3, count), i64([d.int(1, 30)]), np.float32([0.2])]
    attributes = {"center_point_box": d.int(0, 1)}
    return Case("NonMaxSuppression", [*inputs, d.maybe(np.float32([0.1]))], attributes, open_axes=(1,), given=(1,))


def dft(d):
    length, parts = d.pick(1, 2, 12, 37, 64, 74, 105), d.int(1, 2)
    attributes = {"onesided": d.int(0, 1)} if parts == 1 else {"inverse": d.int(0, 1)}
    x = d.floats(2, length, 3, parts).astype(np.float64)
    return Case("DFT", [x, d.maybe(i64(length + d.int(0, 4))), i64(1)], attributes, open_axes=(1,))


def einsum(d):
    equation, *shapes = d.pick(
        ("bij,bjk->bik", (2, 3, 4), (2, 4, 5)),
        ("...ij,jk,kl", (2, 3, 4), (4, 5), (5, 2)),
        ("bhid,bhjd->bhij", (2, 2, 3, 4), (2, 2, 5, 4)),
        ("i...i->...", (3, 2, 3)),
        ("ab,cd->dacb", (2, 3), (4, 1)),
        ("...a,...a->...", (2, 1, 3), (1, 4, 3)),
    )
    return Case("Einsum", [d.floats(*shape) for shape in shapes], {"equation": equation}, open_axes=(0,))


def grid_sample(d):
    attributes = {
        "mode": d.pick("linear", "nearest", "cubic"),
        "padding_mode": d.pick("zeros", "border", "reflection"),
        "align_corners": d.int(0, 1),
    }
    # Far outside the image, ONNX Runtime's cubic border differs from the specification's.
    grid = np.clip(d.floats(2, 3, 4, 2), -0.7, 0.7) if attributes["mode"] == "cubic" else d.floats(2, 3, 4, 2)
    return Case("GridSample", [d.floats(2, 2, 4, 5), grid], attributes, open_axes=(2, 3), given=(1,))


def integer_products(d):
    zero = d.wholes(np.uint8)
    if d.int(0, 1):
        inputs = [d.wholes(np.uint8, 2, d.int(1, 5), 33), d.wholes(np.uint8, 33, 7), zero, d.wholes(np.uint8, 7)]
        return Case("MatMulInteger", inputs, open_axes=(0, 1))
    attributes, axes = window(d, 2)
    inputs = [d.wholes(np.uint8, 1, 4, 7, 6), d.wholes(np.uint8, 6, 2, *attributes["kernel_shape"]), zero, zero]
    return Case("ConvInteger", inputs, attributes | {"group": 2}, open_axes=axes)


def quantized_layers(d):
    def tensor(*shape):
        return [d.wholes(np.uint8, *shape), d.scale(), d.wholes(np.uint8)]

    result = [np.float32(0.05), np.uint8(128)]
    kind, inputs, attributes = d.pick(
        ("QLinearAdd", [*tensor(2, 5), *tensor(5), *result], {}),
        ("QLinearMul", [*tensor(2, 5), *tensor(2, 1), *result], {}),
        ("QLinearLeakyRelu", [*tensor(2, 5), *result], {"alpha": 0.3}),
        ("QLinearSigmoid", [*tensor(2, 5), *result], {}),
        ("QLinearGlobalAveragePool", [*tensor(2, 3, 4, 5), *result], {"channels_last": d.int(0, 1)}),
        ("QLinearAveragePool", [*tensor(2, 3, 4, 5), *result], {"kernel_shape": [2, 3]}),
        ("QLinearConcat", [*result, *tensor(2, 3), *tensor(2, 4)], {"axis": 1}),
        ("QGemm", [*tensor(2, 5), *tensor(3, 5), np.int32([5, -70, 900]), *result], {"transB": 1, "alpha": 0.5}),
    )
    return Case(kind, inputs, attributes | {"domain": "com.microsoft"})


def fused_layers(d):
    x, vector = d.floats(2, 3, 8), d.floats(8)
    kind, inputs = d.pick(
        ("Gelu", [x]),
        ("BiasGelu", [x, vector]),
        ("FastGelu", [x, vector]),
        ("QuickGelu", [x]),
        ("SkipLayerNormalization", [x, d.floats(2, 3, 8), vector, d.floats(8), d.maybe(d.floats(8))]),
        ("SkipSimplifiedLayerNormalization", [x, d.floats(2, 3, 8), vector]),
    )
    return Case(kind, inputs, {"domain": "com.microsoft"}, open_axes=(0, 1))


def older_versions(d):
    x, channel = d.floats(2, 3, 4, 2), abs(d.floats(3))
    cell = abs(d.floats(3, 4, 2))
    return d.pick(
        Case("LogSoftmax", [x], {"axis": 1}, opset=11),
        Case("Hardmax", [x], {"axis": 2}, opset=11),
        Case("Clip", [x], {"min": -0.5}, opset=9),
        Case("Pad", [x], {"pads": [0, 0, 1, 2, 0, 0, 2, 0], "value": 2.0}, opset=9),
        Case("Slice", [x], {"starts": [1, -3], "ends": [9, -1], "axes": [1, 2]}, opset=9),
        Case("Split", [x], {"split": [1, 3], "axis": 2}, 2, opset=9),
        Case("TopK", [x], {"k": 2, "axis": 2}, 2, opset=9),
        Case("Upsample", [x], {"scales": [1.0, 1.0, 2.0, 1.5], "mode": "linear"}, opset=7),
        Case("Resize", [x, np.float32([1, 1, 0.6, 2.5])], opset=10),
        Case("BatchNormalization", [x, channel, -channel, channel, channel], opset=7),
        Case("BatchNormalization", [x, cell, -cell, cell, cell], {"spatial": 0}, opset=7),
        Case("GlobalLpPool", [x], {"p": 3}, opset=9),
    )


FAMILIES = [
    conv, conv_transpose, pool, resize, recurrent, slices, pad, reshape, reduce, top_k, unique, non_max_suppression,
    dft, einsum, grid_sample, integer_products, quantized_layers, fused_layers, older_versions,
]  # fmt: skip


@by_each_route
@pytest.mark.parametrize("family", FAMILIES)
def test_family_agrees_with_onnx_runtime(family, route, count, tmp_path):
    check_family(family, route, count, tmp_path)
