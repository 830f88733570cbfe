"""Small TFLite models, most of one operator each, over strides, paddings, scales and extreme values."""

import functools
import itertools
from dataclasses import dataclass, field, replace

import flatbuffers
import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

RANDOM = np.random.default_rng(19)
TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "int8": 9}


@dataclass(eq=False)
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


@dataclass
class Node:
    operator: str
    inputs: list
    outputs: list
    kind: str = ""
    options: dict = field(default_factory=dict)
    custom: str | None = None


def add_tensor(model, graph, x):
    stored = schema.TensorT()
    stored.name, stored.shape = f"t{len(graph.tensors)}", x.value.shape
    stored.type = schema.TensorType.RESOURCE if x.role == "handle" else TYPES[x.value.dtype.name]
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
    return len(graph.tensors) - 1


def add_graph(model, inputs, nodes, outputs):
    graph = schema.SubGraphT()
    graph.tensors, graph.operators = [], []
    place = functools.cache(lambda x: -1 if x is None else add_tensor(model, graph, x))
    for node in nodes:
        stored, code = schema.OperatorT(), schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, node.operator)
        code.deprecatedBuiltinCode, code.customCode = min(code.builtinCode, 127), node.custom
        stored.opcodeIndex = len(model.operatorCodes)
        stored.inputs, stored.outputs = [*map(place, node.inputs)], [*map(place, node.outputs)]
        if node.kind:
            stored.builtinOptionsType = getattr(schema.BuiltinOptions, node.kind + "Options")
            stored.builtinOptions = getattr(schema, node.kind + "OptionsT")()
            vars(stored.builtinOptions).update(node.options)
        model.operatorCodes.append(code)
        graph.operators.append(stored)
    graph.inputs, graph.outputs = [*map(place, inputs)], [*map(place, outputs)]
    model.subgraphs.append(graph)


def model_of(name, *graphs):
    """Each graph is its inputs, its nodes and its outputs."""
    model = schema.ModelT()
    model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [], [], [schema.BufferT()]
    for graph in graphs:
        add_graph(model, *graph)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    inputs = [(f"t{place}", x.value) for place, x in zip(model.subgraphs[0].inputs, graphs[0][0], strict=True)]
    return Case(name, bytes(builder.Output()), inputs)


def case(operator, inputs, outputs, kind="", custom=None, **options):
    given = [x for x in inputs if x is not None]
    outputs = [replace(y) for y in outputs]
    graph = [x for x in given if x.role == "input"], [Node(operator, inputs, outputs, kind, options, custom)], outputs
    return model_of(f"{operator}-{given[0].value.dtype}-{outputs[0].value.dtype}", graph)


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
        rows = tensor(dtype, 30, 11, scale=scale)
        yield case("SOFTMAX", [rows], [tensor(dtype, 30, 11, **fine)], "Softmax", beta=0.7)
        for many in (tensor(dtype, 3000, 3, scale=scale), tensor(dtype, 9, 900, scale=scale)) if half == 128 else ():
            yield case("LOG_SOFTMAX", [many], [tensor(dtype, *many.value.shape, scale=1 / 16, zero=127)])
    for activation, scale in [(0, 0.5 / half), (1, 4 / half), (0, 30 / half)] if dtype == np.int8 else []:
        above, below = tensor(dtype, 700), tensor(dtype, 300, 1)
        below.value[below.value == below.zero] ^= 1
        # For a quotient far under one step, TFLite Micro shifts by more than 31 bits.
        above.value[np.abs(above.value - np.int32(above.zero)) < scale * 200] = -128 if above.zero > 0 else 127
        quotients = tensor(dtype, 300, 700, scale=scale)
        yield case("DIV", [above, below], [quotients], "Div", fusedActivationFunction=activation)
    if dtype != np.float32:
        steps = Tensor(np.float32([*np.arange(-300, 300) / 8, 1e5, -1e5]))
        yield case("QUANTIZE", [steps], [tensor(dtype, 602, scale=0.25)])
        yield case("QUANTIZE", [x], [tensor(np.int8, 2, 3, 50)])
        yield case("DEQUANTIZE", [x], [tensor(np.float32, 2, 3, 50)])


def nonlinear(dtype):
    x, other = tensor(dtype, 4, 3, 50), tensor(dtype, 3, 50)
    yield case("ABS", [x], [tensor(dtype, 4, 3, 50)])
    yield case("SQUARED_DIFFERENCE", [x, other], [tensor(dtype, 4, 3, 50, scale=x.scale * 8)])
    yield case("SUM", [x, constant([1])], [tensor(dtype, 4, 50, scale=x.scale * 3)], "Reducer")
    right, y = tensor(dtype, 4, 6, 50), tensor(dtype, 4, 3, 6, scale=x.scale * 30)
    yield case("BATCH_MATMUL", [x, right], [y], "BatchMatMul", adjY=True)
    if dtype == np.int16:
        return
    yield case("PRELU", [x, tensor(dtype, 50, scale=0.01, role="constant")], [tensor(dtype, 4, 3, 50)])
    yield case("ADD_N", [x, like(x, 4, 3, 50), like(x, 4, 3, 50)], [tensor(dtype, 4, 3, 50)])
    for name in ("LESS", "EQUAL"):
        yield case(name, [x, other], [Tensor(np.zeros((4, 3, 50), bool))])
    for scale in (0.004, 0.05, 0.4):
        every = Tensor(np.arange(-128, 128, dtype=dtype), scale, -20)
        for name in ("HARD_SWISH", "ELU"):
            yield case(name, [every], [tensor(dtype, 256, scale=scale * 0.7)])
        yield case("RSQRT", [replace(every, zero=-128)], [tensor(dtype, 256, scale=0.004 / scale**0.5, zero=-128)])
    for width in (1, 50, 9000):
        yield case("L2_NORMALIZATION", [like(x, 9, width)], [tensor(dtype, 9, width, scale=1 / 128, zero=0)], "L2Norm")


def svdf(dtype, memory):
    x = tensor(dtype, 2, 9)
    state = tensor(memory, 2, 6 * 3, role="variable")
    times = tensor(memory, 6, 3, scale=state.scale and state.scale / 20, zero=0, role="constant")
    inputs = [x, weights(x, 6, 9), times, bias(state, times, 3, wide=False), state]
    yield case("SVDF", inputs, [tensor(dtype, 2, 3)], "SVDF", rank=2, fusedActivationFunction=1)


def control_flow():
    def floats(count):
        return [tensor(np.float32, 3) for _ in range(count)]

    def counts(count):
        return [Tensor(np.int32([5])) for _ in range(count)]

    def truth(value=False):
        return Tensor(np.array([value]))

    def handle():
        result = Tensor(np.zeros(()), role="handle")
        return result, Node("VAR_HANDLE", [], [result], "VarHandle", {"container": "", "sharedName": "total"})

    def unary(operator):
        x, y = floats(2)
        return [x], [Node(operator, [x], [y])], [y]

    for choice in (False, True):
        (x, y), flag = floats(2), truth(choice)
        node = Node("IF", [flag, x], [y], "If", {"thenSubgraphIndex": 1, "elseSubgraphIndex": 2})
        yield model_of("IF", ([flag, x], [node], [y]), unary("NEG"), unary("SQUARE"))

    # The body adds its tensor to a variable, which CALL_ONCE has set.
    (x, y, total, seen, given, old, new, kept), (n, last, i, j, k) = floats(8), counts(5)
    (first, get_first), (inner, get_inner), (outer, get_outer), going = handle(), handle(), handle(), truth()
    start = [], [get_first, Node("ASSIGN_VARIABLE", [first, constant([1, 2, 3], np.float32)], [])], []
    test = [i, seen], [Node("LESS", [i, constant([9])], [going])], [going]
    steps = [get_inner, Node("READ_VARIABLE", [inner], [old]), Node("ADD", [old, given], [new], "Add")]
    steps += [Node("ASSIGN_VARIABLE", [inner, new], []), Node("ADD", [j, constant([1])], [k], "Add")]
    body = [j, given], [*steps, Node("SIN", [given], [kept])], [k, kept]
    nodes = [Node("CALL_ONCE", [], [], "CallOnce", {"initSubgraphIndex": 3})]
    nodes += [Node("WHILE", [n, x], [last, y], "While", {"condSubgraphIndex": 1, "bodySubgraphIndex": 2})]
    nodes += [get_outer, Node("READ_VARIABLE", [outer], [total])]
    yield model_of("WHILE", ([n, x], nodes, [last, y, total]), test, body, start)

    x = tensor(np.int8, 4)
    (variable, get), old = handle(), like(x, 4)
    nodes = [get, Node("READ_VARIABLE", [variable], [old]), Node("ASSIGN_VARIABLE", [variable, x], [])]
    yield model_of("READ_VARIABLE", ([x], nodes, [old]))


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
    yield case("SPACE_TO_DEPTH", [x], [like(x, 1, 2, 3, 12)], "SpaceToDepth", blockSize=2)
    yield case("DEPTH_TO_SPACE", [like(x, 1, 2, 3, 12)], [x], "DepthToSpace", blockSize=2)
    yield case("SPACE_TO_BATCH_ND", [x, constant([2, 3]), constant([[0, 0]] * 2)], [like(x, 6, 2, 2, 3)])
    yield case("BATCH_TO_SPACE_ND", [like(x, 6, 3, 3, 3), constant([2, 3]), constant([[1, 1], [0, 3]])], [x])
    yield case("ZEROS_LIKE", [x], [x])
    yield case("FILL", [constant([2, 3]), like(x)], [like(x, 2, 3)])
    yield case(
        "EMBEDDING_LOOKUP",
        [Tensor(np.int32([3, 0])), tensor(dtype, 4, 5, scale=0.5, zero=0)],
        [tensor(np.float32, 2, 5)],
    )
    yield case("DYNAMIC_UPDATE_SLICE", [x, like(x, 1, 2, 3, 3), Tensor(np.int32([0, 1, 9, -1]))], [x])
    for corners, half in [(False, False), (True, False), (False, True)]:
        inputs, y = [x, constant([7, 13])], [like(x, 1, 7, 13, 3)]
        yield case(
            "RESIZE_NEAREST_NEIGHBOR", inputs, y, "ResizeNearestNeighbor", alignCorners=corners, halfPixelCenters=half
        )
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
    for name in ("FLOOR_DIV", "FLOOR_MOD", "ADD_N"):
        yield case(name, [like(x, 3, 5), x], [x])
    yield case("L2_NORMALIZATION", [x], [x], "L2Norm")
    yield case("CUMSUM", [x, constant(1)], [x], "Cumsum", exclusive=True, reverse=True)
    window = {"strideH": 2, "strideW": 2, "filterHeight": 3, "filterWidth": 2}
    yield case("L2_POOL_2D", [like(x, 1, 5, 5, 2)], [like(x, 1, 3, 3, 2)], "Pool2D", **window)
    yield case("REDUCE_ALL", [Tensor(x.value > 0.5), constant([1])], [Tensor(np.zeros(3, bool))], "Reducer")
    yield case("BROADCAST_ARGS", [Tensor(np.int32([4, 1, 3])), Tensor(np.int32([5, 1]))], [Tensor(np.int32([0] * 3))])
    yield case("SUM", [x, constant([-1])], [like(x, 3, 1)], "Reducer", keepDims=True)


def tflite_cases():
    for dtype in (np.float32, np.int8, np.int16):
        yield from itertools.chain(windows(dtype), arithmetic(dtype), lstm(dtype))
    yield from itertools.chain(moves(np.float32), moves(np.int8), floats(), nonlinear(np.int8), nonlinear(np.int16))
    for types in [(np.float32, np.float32), (np.int8, np.int16), (np.int8, np.int8)]:
        yield from svdf(*types)
    yield from control_flow()
