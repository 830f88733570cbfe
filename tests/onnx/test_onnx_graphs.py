"""Whole graphs: control flow, functions, stored tensors, the importer's options and the source that it writes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from onnx_support import declare, model_of, run_folders, write_folder

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def parse(text, opset=21):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}')


def save(tdsl, model, **options):
    onnx.save(model, tdsl.folder / "model.onnx", **options)
    return "model.onnx"


# Each is a graph, and the inputs of several calls to one build of it.
GRAPHS = {
    "arms_of_different_extents": (
        """g (float[N, 3] x, bool c) => (float[?, 3] y) {
          y = If(c) <then_branch = a () => (float[?, 3] t) { t = Concat<axis = 0>(x, x) },
                     else_branch = b () => (float[?, 3] e) { e = Neg(x) }>
        }""",
        [(X, True), (X[:1], False)],
    ),
    "arms_of_different_ranks": (
        """g (float[N, 3] x) => (float[?] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] flat = {-1}> {
          n = Shape<end = 1>(x)
          c = Equal(n, one)
          z = If(c) <then_branch = a () => (t) { t = Squeeze(x, zero) }, else_branch = b () => (e) { e = Relu(x) }>
          s = Softmax<axis = 0>(z)
          y = Reshape(s, flat)
        }""",
        [(X,), (X[:1],)],
    ),
    "loop_until_a_condition": (
        """g (float[2, 3] x, float limit) => (float[2, 3] y, float[?] trace) <int64 most = {50}> {
          start = Greater(limit, limit)
          go = Not(start)
          y, trace = Loop(most, go, x) <
              body = b (int64 i, bool c, float[2, 3] s) => (bool more, float[2, 3] n, float m) {
            n = Add(s, s)
            m = ReduceMax<keepdims = 0>(n)
            more = Less(m, limit)
          }>
        }""",
        [(X, np.float32(100)), (X, np.float32(0))],
    ),
    "loop_of_a_given_count": (
        """g (float[N, 3] x, int64 count) => (float[N, 3] y) {
          y = Loop(count, , x) <body = b (int64 i, bool c, float[N, 3] s) => (bool more, float[N, 3] n) {
            more = Identity(c)
            f = Cast<to = 1>(i)
            n = Add(s, f)
          }>
        }""",
        [(X, 4), (X[:1], 0), (X, -1)],
    ),
    "loop_that_grows_its_state": (
        """g (float[2, 3] x) => (float[?, 3] y) <int64 count = {3}> {
          y = Loop(count, , x) <body = b (int64 i, bool c, float[?, 3] s) => (bool more, float[?, 3] n) {
            more = Identity(c)
            n = Concat<axis = 0>(s, x)
          }>
        }""",
        [(X,)],
    ),
    "scan_backwards_along_columns": (
        """g (float[2, T] x, float[2] h) => (float[2] last, float[2, T] y) {
          last, y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
              scan_output_axes = [1],
              body = b (float[2] s, float[2] e) => (float[2] n, float[2] o) { n = Sub(e, s) o = Mul(n, e) }>(h, x)
        }""",
        [(X, X[:, 0]), (X[:, :1], X[:, 1])],
    ),
    "sequences_inside": (
        """g (float[2, 3] x) => (float[3, 2] y) <int64 first = {0}> {
          s = SplitToSequence<axis = 1, keepdims = 0>(x)
          e = SequenceAt(s, first)
          r = SequenceErase(s, first)
          t = SequenceInsert(r, e)
          y = ConcatFromSequence<axis = 0, new_axis = 1>(t)
        }""",
        [(X,)],
    ),
    "functions_with_attributes": (
        """g (float[2, 3] x) => (float[2, 3] y) { a = local.twice<slope = 0.5>(x) y = local.leak(a) }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        twice <slope> (x) => (y) { a = local.leak<slope: float = @slope>(x) y = Add(a, a) }
        <domain: "local", opset_import: ["" : 21]>
        leak <slope: float = 0.25> (x) => (y) { a = Neg(x) y = LeakyRelu<alpha: float = @slope>(a) }""",
        [(X,)],
    ),
    "broadcasting_decided_by_the_call": (
        """g (float[N, 3] x, int64[1] axes) => (float[N, 3] y)
            <int64[1] last = {-1}, int64[1] end = {9223372036854775807}> {
          m = ReduceMean(x, axes)
          centred = Sub(x, m)
          row = Slice(x, last, end)
          y = Mul(row, centred)
        }""",
        [(X, [0]), (X, [1]), (X[:1], [-1])],
    ),
    "zeros_in_a_shape_that_only_the_call_knows": (
        """g (float[2, 3] x, float[N] v) => (float[?, ?] y, float[?, ?] z) <int64[1] rest = {-1}> {
          places = NonZero(v)
          count = Shape<start = 1>(places)
          counted = Concat<axis = 0>(count, rest)
          y = Reshape(x, counted)
          n = Shape(v)
          measured = Concat<axis = 0>(n, rest)
          z = Reshape(x, measured)
        }""",
        [(X, X[0]), (X, X[0] * 0), (X, X[0, :0])],
    ),
    "slices_backwards_from_before_the_start": (
        """g (float[N, 3] x, int64[1] start, int64[1] axis) => (float[?, 3] y, float[?, ?] z)
            <int64[1] early = {-9}, int64[1] end = {-99}, int64[1] rows = {0}, int64[1] back = {-1}> {
          y = Slice(x, early, end, rows, back)
          z = Slice(x, start, end, axis, back)
        }""",
        [(X, [-4], [1]), (X, [-2], [-1]), (X[:1], [-2], [0])],
    ),
    "unpooling_to_an_odd_shape": (
        """g (float[1, 2, H, 5] x) => (float[1, 2, H, 5] y) {
          p, i = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
          s = Shape(x)
          y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(p, i, s)
        }""",
        [(np.sin(np.arange(50, dtype=np.float32)).reshape(1, 2, 5, 5),)],
    ),
    "open_dimensions_that_are_one": (
        """g (float[M, 3] a, float[N, K] b) => (float[?, 3] y) {
          s = Add(a, b)
          t = Mul(s, a)
          y = Softmax<axis = 0>(t)
        }""",
        [(X, X), (X[:1], X), (X, X[:1]), (X, X[:, :1]), (X[:1], X[:0])],
    ),
    "squeeze_that_a_later_node_settles": (
        """g (float[N, 1, K] x) => (float[?] y) <int64[1] flat = {-1}> {
          s = Squeeze(x)
          t = Softmax<axis = 0>(s)
          y = Reshape(t, flat)
        }""",
        [(X[:, None],), (X[:1, None],), (X[:, None, :1],)],
    ),
    "decoding_until_data_says": (
        """g (int64[1] start, int64 stop) => (int64[?] tokens, int64[?] totals)
            <bool yes = {1}, int64 last = {-1}, int64[1] first = {0}, int64 one = {1}> {
          tokens, totals = Loop(, yes, start) <
              body = b (int64 i, bool c, int64[?] t) => (bool more, int64[?] longer, int64 total) {
            newest = Gather(t, last)
            next = Add(newest, one)
            more = Less(next, stop)
            added = Unsqueeze(next, first)
            longer = Concat<axis = 0>(t, added)
            total = ReduceSum<keepdims = 0>(longer)
          }>
        }""",
        [([3], 0), ([3], 9), ([0], 65), ([0], 300)],
    ),
    "a_sequence_that_a_loop_appends_to": (
        """g (float[N, 3] x, int64 count) => (float[?, ?] y, float[?, 3] last) <int64 end = {-1}> {
          empty = SequenceEmpty()
          all = Loop(count, , empty) <
              body = b (int64 i, bool c, seq(float[?, 3]) s) => (bool more, seq(float[?, 3]) t) {
            more = Identity(c)
            f = Cast<to = 1>(i)
            n = Add(x, f)
            t = SequenceInsert(s, n)
          }>
          y = ConcatFromSequence<axis = 1>(all)
          last = SequenceAt(all, end)
        }""",
        [(X, 1), (X[:1], 70)],
    ),
    "sizes_from_data": (
        """g (float[N, 3] x) => (float[?] y, int64[2] count) {
          p = Relu(x)
          places = NonZero(p)
          count = Shape(places)
          rows = Transpose(places)
          y = GatherND(x, rows)
        }""",
        [(X,), (X[:1],), (-X,)],
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graph_agrees_with_onnx_runtime(name, tmp_path):
    text, calls = GRAPHS[name]
    model = parse(text)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    names = [given.name for given in model.graph.input]
    data = [(call, session.run(None, dict(zip(names, map(np.array, call), strict=True)))) for call in calls]
    folder = write_folder(tmp_path / name, model, data)
    for route in "--reference", "--reprint":
        assert run_folders([folder], route) == {name: ("pass", "")}


def test_an_arm_that_does_not_fit_the_shapes_fails_only_the_calls_that_take_it(tdsl):
    model = parse("""g (float[2, 3] x, bool c) => (float[2, 3] y) {
      y = If(c) <then_branch = a () => (t) { t = MatMul(x, x) }, else_branch = b () => (e) { e = Neg(x) }>
    }""")
    file = save(tdsl, model)
    assert np.array_equal(tdsl.run(file, {"x": X, "c": False}, "--direct")["y"], -X)
    assert "cannot multiply" in tdsl("run", file, *tdsl.inputs({"x": X, "c": True}), "--direct", status=1).stderr


SPLIT_HEADS = """g (float[batch, length, 8] x) => (y)
    <int64[1] two = {2}, int64[1] four = {4}, int64 zero = {0}, int64 one = {1}, int64[1] first = {0}> {
  s = Shape(x)
  narrow = Cast<to = 6>(s)
  wide = Cast<to = 7>(narrow)
  b = Gather(wide, zero)
  t = Gather(wide, one)
  rows = Mul(b, t)
  r = Unsqueeze(rows, first)
  target = Concat<axis = 0>(r, two, four)
  heads = Reshape(x, target)
  y = Softmax(heads)
}"""


def test_imported_source_has_the_names_and_no_shape_arithmetic(tdsl):
    tdsl("import", save(tdsl, parse(SPLIT_HEADS)), "-o", "net.tdsl")
    body = (tdsl.folder / "net.tdsl").read_text().split("def ")[1].splitlines()
    assert [line.strip() for line in body] == [
        "main(x: f32[batch, length, 8]) -> y {",
        "heads = reshape(x, [batch * length, 2, 4], copy_zeros=true)",
        "y = softmax(heads)",
        "}",
    ]


@pytest.mark.parametrize(
    ("options", "signature"),
    [
        ([], "main(x: f32[batch, length, 8])"),
        (["--dim", "length=5"], "main(x: f32[batch, 5, 8])"),
        (["--shape", "x=3,5,8"], "main(x: f32[3, 5, 8]) -> y: f32[15, 2, 4]"),
        (["--shape", "x=3,5,8", "--fetch", "heads", "--fetch", "rows"], "(heads: f32[15, 2, 4], rows: i64)"),
    ],
)
def test_options_fix_dimensions_and_choose_outputs(tdsl, options, signature):
    assert signature in tdsl("check", save(tdsl, parse(SPLIT_HEADS)), *options).stdout


def test_fetch_drops_inputs_and_unsupported_operators(tdsl):
    model = parse(
        "g (float[2, 3] x, string[1] words) => (y, z) { a = Neg(x) y = Multinomial(a) z = StringNormalizer(words) }"
    )
    assert np.array_equal(tdsl.run(save(tdsl, model), {"x": X}, "--fetch", "a", "--reference")["a"], -X)


def test_any_names_any_order_and_initialisers_among_the_inputs(tdsl):
    names = ["def", "a `b`\n*/", "größe/0:1"]
    nodes = [helper.make_node("Neg", [names[2]], ["y"]), helper.make_node("Add", names[:2], [names[2]])]
    weights = np.arange(60, dtype=np.float32).reshape(10, 2, 3)
    model = model_of(nodes, [declare(names[0], X, ["if", 3]), declare(names[1], weights)], ["y"], {names[1]: weights})
    tdsl("import", save(tdsl, model), "-o", "net.tdsl")
    for file in "model.onnx", "net.tdsl":
        assert np.array_equal(tdsl.run(file, {"def": X}, "--reference")["y"], -(X + weights))


def test_external_data_behind_a_hub_cache_s_links(tdsl):
    model = model_of([helper.make_node("Add", ["x", "w"], ["y"])], [declare("x", X)], ["y"], {"w": X * 3})
    blobs, snapshot = tdsl.folder / "blobs", tdsl.folder / "snapshots/main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    onnx.save(model, snapshot / "model.onnx", save_as_external_data=True, location="model.data", size_threshold=0)
    for number, file in enumerate(list(snapshot.iterdir())):
        file.rename(blobs / str(number))
        file.symlink_to(f"../../blobs/{number}")
    assert np.array_equal(tdsl.run(snapshot / "model.onnx", {"x": X}, "--reference")["y"], X * 4)


def test_sparse_and_four_bit_weights(tdsl):
    nodes = [
        helper.make_node("DequantizeLinear", ["q", "scale"], ["w"]),
        helper.make_node("Sum", ["x", "w", "s"], ["y"]),
    ]
    model = model_of(nodes, [declare("x", X)], ["y"], {"scale": np.float32(0.5)})
    model.graph.initializer.append(helper.make_tensor("q", TensorProto.INT4, [3], [-8, 7, -1]))
    values, places = numpy_helper.from_array(np.float32([9]), "s"), numpy_helper.from_array(np.int64([[1, 2]]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 3]))
    assert np.array_equal(
        tdsl.run(save(tdsl, model), {"x": X}, "--reference")["y"], np.add(X, [[-4, 3.5, -0.5], [-4, 3.5, 8.5]])
    )


def test_random_numbers_follow_from_the_seed(tdsl):
    file = save(
        tdsl,
        parse("""g (float[N] p) => (normal, again, uniform, coins) {
          normal = RandomNormalLike<mean = 3.0, scale = 2.0>(p)
          again = RandomNormalLike(p)
          uniform = RandomUniform<shape = [200, 200], low = -1.0, high = 5.0>()
          coins = Bernoulli(p)
        }"""),
    )
    p = np.full(40_000, 0.3, np.float32)
    first, same, other = (tdsl.run(file, {"p": p, "seed": seed}, "--direct") for seed in (1, 1, 2))
    assert np.array_equal(first["normal"], same["normal"])
    # Each bound is about five standard errors.
    assert np.allclose(np.quantile(first["normal"], [0.1587, 0.5, 0.8413]), [1, 3, 5], rtol=0, atol=0.08)
    assert np.allclose(np.quantile(first["uniform"], [0, 0.25, 1]), [-1, 0.5, 5], rtol=0, atol=0.07)
    assert abs(first["coins"].mean() - 0.3) < 0.012
    for unrelated in first["again"], other["normal"], np.roll(first["normal"], 1):
        assert abs(np.corrcoef(first["normal"], unrelated)[0, 1]) < 0.025


def test_a_long_chain_imports(tdsl):
    count = 20_000
    nodes = [helper.make_node("Neg", [f"t{i}"], [f"t{i + 1}"]) for i in range(count)]
    assert "t20000: f32[2, 3]" in tdsl("check", save(tdsl, model_of(nodes, [declare("t0", X)], [f"t{count}"]))).stdout


def test_an_open_dimension_broadcasts_in_a_large_graph(tdsl):
    nodes = [helper.make_node("Add", ["a", "b"], ["t0"])]
    nodes += [helper.make_node("Neg", [f"t{i}"], [f"t{i + 1}"]) for i in range(300)]
    file = save(tdsl, model_of(nodes, [declare("a", X, ["M", 3]), declare("b", X, ["N", 3])], ["t300"]))
    for a, b in (X[:1], X), (X, X[:1]), (X, X):
        assert np.array_equal(tdsl.run(file, {"a": a, "b": b}, "--open", "--direct")["t300"], a + b)


@pytest.mark.parametrize(("axis", "is_fused"), [(1, True), (0, False)])
def test_a_log_softmax_that_is_spelt_out_keeps_a_probability_near_one(tdsl, axis, is_fused):
    text = f"""g (float[2, 2] x) => (y) <int64[1] rows = {{1}}, int64[1] axes = {{{axis}}}> {{
      m = ReduceMax(x, rows) s = Sub(x, m) e = Exp(s) t = ReduceSum(e, axes) l = Log(t) y = Sub(s, l) }}"""
    x = np.float32([[0, -20], [1, 2]])
    shifted = np.float64(x) - x.max(1, keepdims=True)
    wanted = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    got = tdsl.run(save(tdsl, parse(text)), {"x": x}, "--reference")["y"]
    np.testing.assert_allclose(got, wanted, 1e-5, 0 if is_fused else 1e-6)


@pytest.mark.parametrize("mode", ["wrap", "reflect", "edge"])
def test_negative_margins_crop_before_others_are_filled(tdsl, mode):
    text = f'g (float[N] x, int64[2] pads) => (y) {{ y = Pad<mode = "{mode}">(x, pads) }}'
    x = np.arange(6, dtype=np.float32)
    for pads, want in ([-2, 3], np.pad(x[2:], (0, 3), mode)), ([2, -3], np.pad(x[:-3], (2, 0), mode)):
        assert np.array_equal(tdsl.run(save(tdsl, parse(text)), {"x": x, "pads": pads}, "--direct")["y"], want)


@pytest.mark.parametrize(
    ("node", "value"),
    [
        ("Gemm<alpha = 0.125, transB = 1>(x, x)", 20_000),
        ("Gemm<transB = 1, beta = -300.0>(x, x, big)", 40_000),
        ("Mean(huge, huge, huge)", 60_000),
        ("ReduceLogSum(huge)", np.log(240_000)),
        ("LpNormalization(huge)", 0.5),
    ],
)
def test_half_floats_are_rounded_once(tdsl, node, value):
    model = parse(f"g (float16[1, 4] x, float16[1] big, float16[1, 4] huge) => (y) {{ y = {node} }}")
    inputs = {"x": np.float16([[200] * 4]), "big": np.float16([400]), "huge": np.float16([[60_000] * 4])}
    np.testing.assert_allclose(tdsl.run(save(tdsl, model), inputs, "--direct")["y"], value, 1e-3)


def test_an_input_with_a_default_is_a_constant_unless_it_is_given(tdsl):
    file = save(tdsl, parse("g (float[2, 3] x, float gain) => (y) <float gain = {2}> { y = Mul(x, gain) }"))
    assert np.array_equal(tdsl.run(file, {"x": X}, "--reference")["y"], 2 * X)
    assert np.array_equal(tdsl.run(file, {"x": X, "gain": np.float32(5)}, "--reference")["y"], 5 * X)
    assert "gain: f32" in tdsl("check", file, "--keep-input", "gain").stdout


BLOCKS = """q4_0 q4_1 q5_0 q5_1 q8_0 q8_1 q1_0 q2_0 q2_k q3_k q4_k q5_k q6_k q8_k iq4_nl iq4_xs tq1_0 tq2_0 mxfp4
nvfp4"""


@pytest.mark.parametrize("name", BLOCKS.split())
def test_packed_blocks_agree_with_onnx_s_evaluator(name, tmp_path):
    weights, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[f"gguf:{name}"]]
    x = np.random.default_rng(0).integers(0, 256, 8 * size, np.uint8)
    node = helper.make_node("DequantizePacked", ["x"], ["y"], format=f"gguf:{name}", shape=[2, 4 * weights])
    model = model_of([node], [declare("x", x)], ["y"], opset=29)
    with np.errstate(all="ignore"):
        folder = write_folder(tmp_path / name, model, [([x], ReferenceEvaluator(model).run(None, {"x": x}))])
    assert run_folders([folder], "--reference") == {name: ("pass", "")}
