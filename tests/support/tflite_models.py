"""Models of one TFLite operator each, over strides, paddings, scales and extreme values."""

import itertools
from dataclasses import dataclass

import flatbuffers
import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

RANDOM = np.random.default_rng(19)
TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "int8": 9}


@dataclass
class Tensor:
    value: np.ndarray
    scale: object = None
    zero: int = 0
    axis: int = 0
    role: str = "input"


@dataclass
class Case:
    name: str
    model: bytes
    inputs: list


def tensor(dtype, *shape, scale=None, zero=None, role="input"):
    if dtype == np.float32:
        return Tensor(RANDOM.standard_normal(shape, np.float32), role=role)
    info = np.iinfo(dtype)
    value = RANDOM.integers(info.min, info.max, shape, dtype, endpoint=True)
    value.flat[:2] = [info.min, info.max][: value.size]
    zero = (int(RANDOM.integers(-128, 128)) if dtype == np.int8 else 0) if zero is None else zero
    return Tensor(value, RANDOM.uniform(2, 8) / info.max if scale is None else scale, zero, role=role)


def like(x, *shape):
    return tensor(x.value.dtype, *shape, scale=x.scale, zero=x.zero)


def constant(value, dtype=np.int32):
    return Tensor(np.array(value, dtype), role="constant")


def weights(x, *shape, axis=None):
    if x.scale is None:
        return tensor(np.float32, *shape, role="constant")
    scale = RANDOM.uniform(0.0005, 0.003, 1 if axis is None else shape[axis])
    return Tensor(RANDOM.integers(-127, 128, shape, np.int8), scale, 0, axis or 0, "constant")


def bias(x, w, count, wide=True):
    if x.scale is None:
        return tensor(np.float32, count, role="constant")
    dtype = np.int64 if x.value.dtype == np.int16 and wide else np.int32
    return Tensor(
        RANDOM.integers(-9000, 9000, count, dtype), np.float32(x.scale) * np.float32(w.scale), role="constant"
    )


def case(operator, inputs, outputs, kind=None, custom=None, **options):
    model, graph, node, code = schema.ModelT(), schema.SubGraphT(), schema.OperatorT(), schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, operator)
    code.deprecatedBuiltinCode, code.customCode = min(code.builtinCode, 127), custom
    model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [code], [graph], [schema.BufferT()]
    given = [x for x in inputs if x is not None]
    graph.tensors, graph.operators = [], [node]
    for x in given + outputs:
        stored = schema.TensorT()
        stored.name, stored.shape, stored.type = f"t{len(graph.tensors)}", x.value.shape, TYPES[x.value.dtype.name]
        stored.isVariable = x.role == "variable"
        if x.scale is not None:
            stored.quantization = parameters = schema.QuantizationParametersT()
            parameters.scale, parameters.quantizedDimension = np.float32(x.scale).ravel(), x.axis
            parameters.zeroPoint = [x.zero] * parameters.scale.size
        if x.role == "constant":
            stored.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(x.value.tobytes(), np.uint8)
        graph.tensors.append(stored)
    places = itertools.count()
    node.inputs = [-1 if x is None else next(places) for x in inputs]
    graph.outputs = node.outputs = [next(places) for _ in outputs]
    graph.inputs = [place for place, x in enumerate(given) if x.role == "input"]
    if kind:
        node.builtinOptionsType = getattr(schema.BuiltinOptions, kind + "Options")
        node.builtinOptions = getattr(schema, kind + "OptionsT")()
        vars(node.builtinOptions).update(options)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    name = f"{operator}-{given[0].value.dtype}-{outputs[0].value.dtype}"
    return Case(name, bytes(builder.Output()), [(f"t{place}", given[place].value) for place in graph.inputs])


def windows(dtype):
    for padding, stride, dilation, activation in [(0, 1, 1, 0), (0, 2, 1, 1), (1, 2, 1, 3), (0, 1, 2, 2), (1, 3, 1, 0)]:
        x = tensor(dtype, 2, 9, 8, 6)
        how = {"padding": padding, "strideH": stride, "strideW": stride, "fusedActivationFunction": activation}
        spread = {**how, "dilationHFactor": dilation, "dilationWFactor": dilation}
        sides = [(side - padding * (taps - 1) * dilation - 1) // stride + 1 for side, taps in [(9, 3), (8, 2)]]
        w = weights(x, 5, 3, 2, 6, axis=0)
        yield case("CONV_2D", [x, w, bias(x, w, 5, stride > 1)], [tensor(dtype, 2, *sides, 5)], "Conv2D", **spread)
        w, y = weights(x, 1, 3, 2, 12, axis=3), tensor(dtype, 2, *sides, 12)
        yield case("DEPTHWISE_CONV_2D", [x, w, bias(x, w, 12)], [y], "DepthwiseConv2D", depthMultiplier=2, **spread)
        for pool in ("MAX_POOL_2D", "AVERAGE_POOL_2D") if dilation == 1 else ():
            yield case(pool, [x], [like(x, 2, *sides, 6)], "Pool2D", filterHeight=3, filterWidth=2, **how)
        if dilation == 1:
            small, shape = tensor(dtype, 2, *sides, 4), (2, 9, 8, 3)
            w = weights(small, 3, 3, 2, 4, axis=0)
            inputs = [constant(shape), w, small, bias(small, w, 3)]
            yield case("TRANSPOSE_CONV", inputs, [tensor(dtype, *shape)], "TransposeConv", **how)


def arithmetic(dtype):
    x = tensor(dtype, 2, 3, 50)
    for axis, has_bias in [(None, True), (0, True), (None, False)]:
        w = weights(x, 7, 50, axis=axis)
        inputs = [x, w, bias(x, w, 7) if has_bias else None]
        yield case("FULLY_CONNECTED", inputs, [tensor(dtype, 6, 7)], "FullyConnected", fusedActivationFunction=1)
    for name, activation in itertools.product(("Add", "Sub", "Mul"), (0, 3)):
        inputs = [x, tensor(dtype, 3, 1) if activation else tensor(dtype, 2, 3, 50)]
        yield case(name.upper(), inputs, [tensor(dtype, 2, 3, 50)], name, fusedActivationFunction=activation)
    yield case("RELU", [x], [tensor(dtype, 2, 3, 50)])
    yield case("RELU6", [x], [like(x, 2, 3, 50)])
    yield case("LEAKY_RELU", [x], [tensor(dtype, 2, 3, 50)], "LeakyRelu", alpha=0.3)
    yield case("MEAN", [tensor(dtype, 2, 5, 7, 9), constant([1, 2])], [tensor(dtype, 2, 9)], "Reducer")
    half = 128 if dtype == np.int8 else 32768
    for scale in (2.0**-12, 9 / half, 40 / half):
        wide = tensor(dtype, 900, scale=scale)
        yield case("TANH", [wide], [tensor(dtype, 900, scale=1 / half, zero=0)])
        fine = {"scale": 1 / 256, "zero": -128} if dtype == np.int8 else {"scale": 1 / half}
        yield case("LOGISTIC", [wide], [tensor(dtype, 900, **fine)])
        if dtype != np.int16:
            rows = tensor(dtype, 30, 11, scale=scale)
            yield case("SOFTMAX", [rows], [tensor(dtype, 30, 11, **fine)], "Softmax", beta=0.7)
    if dtype != np.float32:
        steps = Tensor(np.float32([*np.arange(-300, 300) / 8, 1e5, -1e5]))
        yield case("QUANTIZE", [steps], [tensor(dtype, 602, scale=0.25)])
        yield case("QUANTIZE", [x], [tensor(np.int8, 2, 3, 50)])
        yield case("DEQUANTIZE", [x], [tensor(np.float32, 2, 3, 50)])


def lstm(dtype):
    x = tensor(dtype, 2, 6, 9)
    hidden = tensor(dtype, 2, 5, scale=2 / np.iinfo(dtype).max if x.scale else None, role="variable")
    cell = tensor(
        np.int16 if x.scale else dtype, 2, 5, scale=2.0**-13 if dtype == np.int8 else 2.0**-11, role="variable"
    )
    given, recurrent = [weights(x, 5, 9) for _ in range(4)], [weights(x, 5, 5) for _ in range(4)]
    inputs = [
        x,
        *given,
        *recurrent,
        *[None] * 3,
        *(bias(x, w, 5) for w in given),
        None,
        None,
        hidden,
        cell,
        *[None] * 4,
    ]
    options = {"fusedActivationFunction": 4, "cellClip": 1.5}
    yield case("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [like(hidden, 2, 6, 5)], "UnidirectionalSequenceLSTM", **options)


def moves(dtype):
    x, margins = tensor(dtype, 1, 4, 6, 3), constant([[0, 0], [1, 2], [2, 0], [0, 0]])
    yield case("RESHAPE", [x, constant([-1, 6])], [like(x, 12, 6)])
    yield case("TRANSPOSE", [x, constant([0, 3, 1, 2])], [like(x, 1, 3, 4, 6)])
    yield case("PAD", [x, margins], [like(x, 1, 7, 8, 3)])
    yield case("MIRROR_PAD", [x, margins], [like(x, 1, 7, 8, 3)], "MirrorPad", mode=0)
    yield case("CONCATENATION", [x, like(x, 1, 4, 2, 3)], [like(x, 1, 4, 8, 3)], "Concatenation", axis=-2)
    yield case("PACK", [x, like(x, 1, 4, 6, 3)], [like(x, 1, 2, 4, 6, 3)], "Pack", valuesCount=2, axis=1)
    yield case("UNPACK", [x], [like(x, 1, 4, 6) for _ in range(3)], "Unpack", num=3, axis=3)
    yield case("SPLIT", [constant(2), x], [like(x, 1, 4, 3, 3) for _ in range(2)], "Split", numSplits=2)
    yield case("SLICE", [x, constant([0, 1, 2, 0]), constant([1, 2, -1, 3])], [like(x, 1, 2, 4, 3)])
    lists = [constant(each) for each in ([0, -1, 5, 1], [0, 0, 0, 3], [1, 1, -2, 1])]
    masks = {"endMask": 1, "beginMask": 8, "shrinkAxisMask": 2}
    yield case("STRIDED_SLICE", [x, *lists], [like(x, 1, 3, 3)], "StridedSlice", **masks)
    yield case("GATHER", [x, constant([5, 0])], [like(x, 1, 4, 2, 3)], "Gather", axis=2)
    yield case("ARG_MAX", [x, constant([2])], [Tensor(np.zeros((1, 4, 3), np.int32))], "ArgMax", outputType=2)
    yield case("REDUCE_MAX", [x, constant([1])], [like(x, 1, 6, 3)], "Reducer")
    yield case("MAXIMUM", [x, like(x, 3)], [like(x, 1, 4, 6, 3)])
    for corners, half in [(False, False), (True, False), (False, True)]:
        inputs, y = [x, constant([7, 13])], [like(x, 1, 7, 13, 3)]
        yield case(
            "RESIZE_NEAREST_NEIGHBOR", inputs, y, "ResizeNearestNeighbor", alignCorners=corners, halfPixelCenters=half
        )
        if dtype == np.float32:
            yield case("RESIZE_BILINEAR", inputs, y, "ResizeBilinear", alignCorners=corners, halfPixelCenters=half)


def floats():
    x = Tensor(np.float32(RANDOM.uniform(0.1, 4, (3, 5))))
    smooth = ("NEG", "ABS", "SQUARE", "EXP", "LOG", "SQRT", "RSQRT", "SIN", "COS", "HARD_SWISH", "ELU", "LOG_SOFTMAX")
    for name in (*smooth, "FLOOR", "CEIL", "ROUND"):
        yield case(name, [x], [like(x, 3, 5)])
    for name in ("DIV", "SQUARED_DIFFERENCE", "PRELU"):
        yield case(name, [like(x, 3, 5), x], [like(x, 3, 5)], "Div" if name == "DIV" else None)
    for name in ("LESS", "GREATER_EQUAL", "NOT_EQUAL"):
        yield case(name, [like(x, 3, 5), x], [Tensor(np.zeros((3, 5), bool))])
    yield case("BATCH_MATMUL", [like(x, 2, 4, 5), like(x, 2, 3, 5)], [like(x, 2, 4, 3)], "BatchMatMul", adjY=True)
    yield case("SUM", [x, constant([-1])], [like(x, 3, 1)], "Reducer", keepDims=True)


def tflite_cases():
    for dtype in (np.float32, np.int8, np.int16):
        yield from itertools.chain(windows(dtype), arithmetic(dtype), lstm(dtype))
    yield from itertools.chain(moves(np.float32), moves(np.int8), floats())
